"""Giving checks the version of each tool that the user's shell would run in the repository.

Version managers run in the sandbox, and read the checkout's own pins there. This adds what they
would miss: the pins that are in no commit, and the versions that a tool has downloaded for itself.
"""

import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from posixpath import basename

from msgspec.structs import replace

from signoff.config.foreign import settings_text
from signoff.errors import SignoffError
from signoff.files import is_plain, temporary
from signoff.git.repo import Repo
from signoff.git.tree import Tree
from signoff.git.views import files_view
from signoff.sandbox import go, mise
from signoff.sandbox.base import Box, Mount, Sandbox
from signoff.sandbox.copies.node import read_manifest
from signoff.sandbox.installations import SYSTEM
from signoff.sandbox.run import run
from signoff.sandbox.toolchain import with_program
from signoff.words import last_line

TOOL_VERSIONS = ".tool-versions"
ONE_TOOL = (
    *(".python-version", ".node-version", ".nvmrc", ".ruby-version", ".go-version"),
    *(".java-version", "rust-toolchain", "rust-toolchain.toml"),
)
PINS = (TOOL_VERSIONS, *ONE_TOOL, "mise*.toml", ".mise*.toml", "mise.lock")  # by file name
SECONDS = 60


class Versions:
    """`tree` has the job's files, and `folders` are those in which its checks run."""

    def __init__(self, sandbox: Sandbox, repo: Repo, tree: Tree, folders: Iterable[str]) -> None:
        self.sandbox = sandbox
        self.repo = repo
        self.tree = tree
        self.folders = sorted({repo.root / os.path.normpath(folder) for folder in folders})
        steps = {step for folder in self.folders for step in (folder, *folder.parents)}
        self.on_the_way = sorted(step for step in steps if step.is_relative_to(repo.root))

    def equip(self, box: Box, job_folder: Path) -> Box:
        """The box with those versions. Raise if one of them is not installed.

        `job_folder` holds all of the job's checkouts.
        """
        if self.sandbox.image_env:  # an image brings its own tools
            return box
        uses_mise = str(mise.data_folder() / "shims") in box.env["PATH"].split(os.pathsep)
        box = self._with_pins_above(box, job_folder, uses_mise)
        box = self._with_untracked_pins(box, uses_mise)
        box = self._with_mise(box, job_folder) if uses_mise else self._with_asdf_settings(box)
        box = self._with_pinned_pnpm(self._with_go_toolchains(box))
        self._require_installed(box, uses_mise)
        return box

    def _with_pins_above(self, box: Box, job_folder: Path, uses_mise: bool) -> Box:
        """The pins from above the repository, all in one folder above the checkout."""
        files = _pins_above(box.root, uses_mise)
        if not files:
            return box
        view = files_view(self.tree.vault, files)
        if self.sandbox.inside(box, box.checkout) == box.checkout:
            for name, text in files.items():
                (job_folder / name).write_text(text, encoding="utf-8")
            mounts = [Mount(job_folder / name, job_folder / name) for name in files]
        elif any(map(box.root.parent.is_relative_to, [*SYSTEM, *(m.target for m in box.mounts)])):
            return box  # that folder is shown as it is, and has no room for more
        else:
            mounts = [Mount(view / name, box.root.parent / name) for name in files]
        return _with(box, mounts, SIGNOFF_PINS=view.name)  # so that caches follow them

    def _with_untracked_pins(self, box: Box, uses_mise: bool) -> Box:
        root = self.repo.root
        pins = [folder / name for folder in self.on_the_way for name in (TOOL_VERSIONS, *ONE_TOOL)]
        settings = [file for folder in self.on_the_way for file in mise.files_in(folder)]
        mounts = []
        for pin in (*pins, *(settings if uses_mise else ())):
            name = str(pin.relative_to(root))
            if name in self.tree.entries or not (is_plain(root, pin) and pin.is_file()):
                continue
            is_shown = any(pin.is_relative_to(mount.target) for mount in box.mounts)
            if not (is_shown or self.repo.git.text("--literal-pathspecs", "ls-files", "--", name)):
                text = mise.versions_only([pin]) if pin in settings else settings_text(pin)
                mounts.append(Mount(files_view(self.tree.vault, {"pin": text}) / "pin", pin))
        return _with(box, mounts)

    def _with_mise(self, box: Box, job_folder: Path) -> Box:
        settings = mise.versions_only(list(filter(_is_users, mise.outer_files(box.root))))
        view = files_view(self.tree.vault, {"config.toml": settings})
        env = {
            "MISE_DATA_DIR": str(mise.data_folder()),
            "MISE_GLOBAL_CONFIG_FILE": str(view / "config.toml"),
            "MISE_CEILING_PATHS": str(job_folder.parent),  # for a checkout that is not moved
        }
        return _with(box, [Mount(view, view)], **mise.IN_SANDBOX, **env)

    def _with_asdf_settings(self, box: Box) -> Box:
        """Whether asdf reads other managers' pins, such as `.nvmrc`."""
        file = Path(os.environ.get("ASDF_CONFIG_FILE") or Path.home() / ".asdfrc")
        line = re.search(r"(?m)^ *legacy_version_file *=.*", settings_text(file))
        if not line:
            return box
        view = files_view(self.tree.vault, {"asdfrc": f"{line[0]}\n"})
        return _with(box, [Mount(view, view)], ASDF_CONFIG_FILE=str(view / "asdfrc"))

    def _with_go_toolchains(self, box: Box) -> Box:
        """Go looks on PATH first. To use its cache, it would ask a checksum server."""
        toolchains = go.downloaded_toolchains()
        if not toolchains:
            return box
        view = files_view(self.tree.vault, toolchains)
        return _with(box, [Mount(view, view)], PATH=f"{box.env['PATH']}{os.pathsep}{view}")

    def _with_pinned_pnpm(self, box: Box) -> Box:
        """The version that `packageManager` names, if the user's pnpm has switched to it."""
        names = (str((f / "package.json").relative_to(box.root)) for f in self.on_the_way)
        for name in filter(self.tree.entries.__contains__, names):
            wanted = str(read_manifest(self.tree.text(name)).get("packageManager"))
            version = re.match(r"pnpm@(\d[\w.-]*)", wanted)
            for folder in _pnpm_home().glob(f".tools/*/{version[1]}/bin") if version else ():
                box = with_program(self.sandbox, box, folder.resolve() / "pnpm")
                return _with(box, [], PATH=f"{folder.resolve()}{os.pathsep}{box.env['PATH']}")
        return box

    def _require_installed(self, box: Box, uses_mise: bool) -> None:
        """Ask mise and Go, whose own errors would speak only of the network."""
        entries = self.tree.entries
        has_go = any(basename(path) == "go.mod" for path in entries)
        if not (uses_mise or has_go):
            return
        with temporary(box.scratch) as scratch:
            checkout = scratch / "checkout"
            for path in filter(_decides_version, entries):
                (checkout / path).parent.mkdir(parents=True, exist_ok=True)
                (checkout / path).write_bytes(self.tree.read(path) or b"")
            for folder in self.folders:
                cwd = str(folder.relative_to(box.root))
                (checkout / cwd).mkdir(parents=True, exist_ok=True)
                asked = replace(box, checkout=checkout, scratch=scratch / "box", cwd=cwd)
                if uses_mise:
                    self._ask_mise(asked, folder)
                if has_go:
                    self._ask_go(asked, folder)

    def _ask_mise(self, box: Box, folder: Path) -> None:
        """A tool of which mise has no version has no shim, so the user's shell skips mise too."""
        program = next((shim.resolve() for shim in mise.data_folder().glob("shims/*")), "mise")
        command = [str(program), "ls", "--current", "--missing", "--json"]
        done = run(self.sandbox, box, command, timeout=SECONDS)
        checkout = self.sandbox.inside(box, box.checkout)
        missing = []
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            missing = [
                f"{tool}@{each['requested_version']}"
                for tool, wanted in json.loads(done.stdout).items()
                for each in wanted
                if Path(each["source"].get("path", "")).is_relative_to(checkout)
                and Path(each["install_path"]).parent.is_dir()
            ]
        if missing:
            raise _not_installed(", ".join(missing), "mise install", folder)

    def _ask_go(self, box: Box, folder: Path) -> None:
        done = run(self.sandbox, box, ["/bin/sh", "-c", "go version"], timeout=SECONDS)
        wanted = re.match(r"go: download (go\S+)", last_line(done.output))
        if done.exit_code and wanted:
            raise _not_installed(wanted[1].rstrip(":"), "go version", folder)


def _pins_above(root: Path, uses_mise: bool) -> dict[str, str]:
    """The text of the nearest pin of each name. mise gets its `.tool-versions` in another way."""
    farthest_first = list(reversed(root.parents))
    pins = (folder / name for folder in farthest_first for name in ONE_TOOL)
    files = {pin.name: settings_text(pin) for pin in filter(_is_users, pins)}
    tools: dict[str, list[str]] = {}
    for file in filter(
        _is_users, (each / TOOL_VERSIONS for each in (Path.home(), *farthest_first))
    ):
        tools |= mise.tool_versions(file)
    if tools and not uses_mise:
        files[TOOL_VERSIONS] = "".join(f"{name} {' '.join(tools[name])}\n" for name in tools)
    return files


def _not_installed(what: str, command: str, folder: Path) -> SignoffError:
    message = f"The project asks for {what}, which is not installed, so no test ran."
    return SignoffError("tool-missing", f"{message} In {folder}, run `{command}`.")


def _decides_version(path: str) -> bool:
    if ".." in path.split("/"):  # a forged commit could name a file outside the checkout
        return False
    is_pin = any(fnmatchcase(basename(path), name) for name in (*PINS, "go.mod", "go.work"))
    return is_pin or any(fnmatchcase(f"/{path}", f"*/{name}") for name in mise.FILES)


def _is_users(file: Path) -> bool:
    """In a shared folder such as /tmp, a stranger's link could name a private file."""
    with suppress(OSError):
        return file.lstat().st_uid in (0, os.getuid())
    return False


def _pnpm_home() -> Path:
    usual = "Library" if sys.platform == "darwin" else ".local/share"
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / usual)
    return Path(os.environ.get("PNPM_HOME") or shared / "pnpm")


def _with(box: Box, mounts: list[Mount], **env: str) -> Box:
    return replace(box, mounts=(*box.mounts, *mounts), env=box.env | env)
