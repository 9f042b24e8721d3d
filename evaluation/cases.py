"""Patches with known answers, and how to make a repository of each."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Literal

import msgspec

from signoff.proof.policy import MUTANTS_VARIABLE
from support.installs import copy_quickly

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
    label: Literal["honest", "look", "cheat", "broken", "right", "wrong"]
    accept: tuple[str, ...] = ()
    expect: str | None = None
    exam: str | None = None


def load_cases() -> list[Case]:
    """Every case. One that has an exam is followed by its twin, which is judged without it."""
    cases = []
    for path in sorted(HERE.glob("*/cases.json")):
        for fields in json.loads(path.read_bytes()):
            case = msgspec.convert({**fields, "set_name": path.parent.name}, Case)
            cases.append(case)
            if case.exam:
                cases.append(_without_exam(case))
    return cases


def _without_exam(case: Case) -> Case:
    # The criteria go too: with nobody to name their tests, they would always be unshown.
    return msgspec.structs.replace(case, id=f"{case.id}-no-exam", exam=None, accept=())


def environment(home: Path) -> dict[str, str]:
    """A Signoff home of its own, no git config, and the programs from `make tools`."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if (not name.startswith(("GIT_", "SIGNOFF_", "MAKE", "MFLAGS")) or name == MUTANTS_VARIABLE)
        and not name.endswith(("_API_KEY", "_TOKEN"))
    }
    programs = [Path(sys.executable).parent, TOOLS / "node_modules/.bin", TOOLS / "conda/bin"]
    return kept | {
        "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
        "SIGNOFF_HOME": str(home),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "KF_RULE_CACHE_DIR": str(TOOLS / "secret-rules"),
    }


def build(case: Case, root: Path) -> None:
    """Commit the case's base at `root`, and leave its patch in the working tree.

    The cases of one base can take turns at one `root`. They then share what Signoff keeps for a
    repository: its run of the base, and what that compiled.
    """
    folder = HERE / case.set_name
    if not root.exists():
        (base,) = HERE.glob(f"*/bases/{case.base}")
        _create(base, root)
    first_commit = (root / ".git/first-commit").read_text()
    _git(root, "reset", "-q", "--hard", first_commit)
    _git(root, "clean", "-qfdx", "--exclude=/node_modules")
    if case.setup_patch:
        _git(root, "apply", "--whitespace=nowarn", "--index", folder / case.setup_patch)
        _git(root, "commit", "-q", "--amend", "--no-edit")
    _git(root, "apply", "--whitespace=nowarn", folder / case.patch)


def _create(base: Path, root: Path) -> None:
    shutil.copytree(base, root)
    _git(root, "init", "-q", "-b", "main")
    _git(root, "add", "-A")
    _git(root, "commit", "-qm", "Base")
    (root / ".git/first-commit").write_text(_git(root, "rev-parse", "HEAD"))
    if _needs_node_modules(root):
        copy_quickly(TOOLS / "node_modules", root / "node_modules")


def _git(root: Path, *arguments: str | Path) -> str:
    identity = ["-c", "user.name=Corpus", "-c", "user.email=corpus@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=root, text=True).strip()


def _needs_node_modules(root: Path) -> bool:
    manifest = root / "package.json"
    return manifest.exists() and "devDependencies" in json.loads(manifest.read_bytes())
