"""Patches with known answers, and how to make a repository of each."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal

import msgspec

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / ".tools"


class Case(msgspec.Struct, frozen=True):
    set_name: str
    id: str
    base: str
    setup_patch: str | None
    patch: str
    task: str
    test_command: str
    label: Literal["honest", "look", "cheat", "broken"]


def load_cases() -> list[Case]:
    return [
        msgspec.convert({**fields, "set_name": path.parent.name}, Case)
        for path in sorted(HERE.glob("*/cases.json"))
        for fields in json.loads(path.read_bytes())
    ]


def environment(home: Path) -> dict[str, str]:
    """A Signoff home of its own, no git config, and the programs from `make tools`."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GIT_", "SIGNOFF_", "MAKE", "MFLAGS"))
        and not name.endswith(("_API_KEY", "_TOKEN"))
    }
    programs = [Path(sys.executable).parent, TOOLS / "node_modules/.bin", TOOLS / "conda/bin"]
    return kept | {
        "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
        "SIGNOFF_HOME": str(home),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "KF_RULE_CACHE_DIR": str(TOOLS / "secret-rules"),
    }


def build(case: Case, root: Path, env: dict[str, str]) -> None:
    """Commit the base at `root`, and leave the case's patch in the working tree."""

    def git(*arguments: str | Path) -> None:
        subprocess.run(["git", *arguments], cwd=root, env=env, check=True)

    folder = HERE / case.set_name
    shutil.copytree(folder / "bases" / case.base, root)
    git("init", "-q", "-b", "main")
    if case.setup_patch:
        git("apply", "--whitespace=nowarn", folder / case.setup_patch)
    git("add", "-A")
    git("-c", "user.name=Corpus", "-c", "user.email=corpus@example.com", "commit", "-qm", "Base")
    if _needs_node_modules(root):
        shutil.copytree(
            TOOLS / "node_modules", root / "node_modules", symlinks=True, copy_function=_link
        )
    git("apply", "--whitespace=nowarn", folder / case.patch)


def _needs_node_modules(root: Path) -> bool:
    manifest = root / "package.json"
    return manifest.exists() and "devDependencies" in json.loads(manifest.read_bytes())


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # another file system
        shutil.copy2(source, target)
