"""What the user's tests need from the host: the programs on PATH and installed dependencies."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from signoff.errors import SignoffError
from signoff.sandbox.base import Mount

SYSTEM = [Path(p) for p in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")]
MANIFESTS = {"package.json", "pyproject.toml", "setup.py", "requirements.txt"}
# A folder with one of these beside its `bin` is an installation, not somebody's files.
INSTALLED = {"lib", "libexec", "installs", "pkg", "tools", "registry", "pyvenv.cfg"}
# An installation's other loose files and its dot-folders stay out: tokens live there.
LOOSE_FILES = {"pyvenv.cfg", "version", "VERSION", "go.env", "release"}
# Variables that locate a toolchain's data, with the default under the user's home.
DATA = {
    "RUSTUP_HOME": ".rustup",
    "GOMODCACHE": "go/pkg/mod",
    "COREPACK_HOME": ".cache/node/corepack",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
}
PASSED_ON = [
    *("TZ", "PYENV_ROOT", "PYENV_VERSION", "RBENV_ROOT", "VOLTA_HOME", "ASDF_DATA_DIR"),
    *("CONDA_PREFIX", "JAVA_HOME", "GOROOT", "RUSTUP_TOOLCHAIN"),
]
FIXED = {
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONDONTWRITEBYTECODE": "1",  # a stale .pyc hides a same-size edit within one second
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "npm_config_update_notifier": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "npm_config_manage_package_manager_versions": "false",
}


class Toolchain(Struct, frozen=True):
    mounts: tuple[Mount, ...]
    env: dict[str, str]


def dependency_folders(root: Path, tracked: Iterable[str]) -> list[Path]:
    """The untracked virtual environments and node_modules of the projects in a repository."""
    paths = list(tracked)
    projects = {p.rpartition("/")[0] for p in paths if p.rpartition("/")[2] in MANIFESTS}
    found = []
    for project in (root / name for name in sorted({"", *projects})):
        found += [config.parent for config in sorted(project.glob("*/pyvenv.cfg"))]
        found += filter(Path.is_dir, [project / "node_modules"])
    prefixes = {folder: f"{folder.relative_to(root)}/" for folder in found}
    return [f for f, prefix in prefixes.items() if not any(p.startswith(prefix) for p in paths)]


def find_toolchain(root: Path, dependencies: list[Path], private: Iterable[Path]) -> Toolchain:
    """No mount is, or holds, the repository, the user's home or a `private` path."""
    venvs = [folder for folder in dependencies if (folder / "pyvenv.cfg").exists()]
    path = [venv / "bin" for venv in venvs if venv.parent == root][:1]
    path += filter(Path.is_absolute, map(Path, os.get_exec_path()))
    env = {**FIXED, **{name: os.environ[name] for name in PASSED_ON if name in os.environ}}
    env["PATH"] = os.pathsep.join(dict.fromkeys(map(str, path)))
    finder = _Finder([root, Path.home(), *private])
    for folder in [*path, *(venv / "bin" for venv in venvs)]:
        finder.add_programs(folder)
    for name, default in DATA.items():
        if (folder := Path(os.environ.get(name) or Path.home() / default)).is_dir():
            env[name] = str(folder)
            finder.found.add(folder)
    env |= _home_packages(finder)
    mounts = [Mount(folder, folder, folder.name == "node_modules") for folder in dependencies]
    return Toolchain((*finder.mounts(root), *mounts), env)


def mounts_for_program(program: Path, root: Path) -> tuple[Mount, ...]:
    """What one program needs, wherever it is installed."""
    finder = _Finder([root, Path.home()])
    finder.add_file(program)
    return tuple(finder.mounts(root))


def configured_mounts(paths: Iterable[str]) -> tuple[Mount, ...]:
    mounts = [Path(path).expanduser() for path in paths]
    for mount in mounts:
        if not mount.exists():
            raise SignoffError(
                "bad-config", f"The mount {mount} does not exist. Fix `mounts` in your config.toml."
            )
    return tuple(Mount(mount, mount) for mount in mounts)


def _home_packages(finder: "_Finder") -> dict[str, str]:
    """Packages that a tool would look for under HOME, which is private in the sandbox."""
    env = {}
    cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    if (cargo / "registry").is_dir():
        env["CARGO_HOME"] = str(cargo)
        finder.found.update([cargo / "registry", cargo / "git"])
    if user_site := list(Path.home().glob(".local/lib/python*")):
        env["PYTHONUSERBASE"] = str(Path.home() / ".local")
        finder.found.update(user_site)
    return env


class _Finder:
    """Follows programs to the installations that they belong to."""

    def __init__(self, private: list[Path]) -> None:
        self.forbidden = {step for path in private for step in (path, *path.parents)}
        self.forbidden |= {Path.home() / name for name in (".local", ".local/share", ".config")}
        self.found: set[Path] = set()
        self.seen: set[Path] = set()

    def add_programs(self, folder: Path) -> None:
        if folder in self.seen or not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
            return
        self.seen.add(folder)
        if _is_system(folder) and not folder.is_relative_to("/usr/local"):
            return
        self._add_installation(folder)
        self.add_programs(folder.resolve())
        for entry in os.scandir(folder):
            if entry.is_symlink():
                self.add_file(Path(entry.path))

    def add_file(self, path: Path) -> None:
        for _ in range(8):  # each link in a chain must be there
            if path.parent.name in ("bin", "shims") or "node_modules" in path.parts:
                self._add_installation(path.parent)
            elif path.is_file():
                self.found.add(path)
            if not path.is_symlink():
                return
            path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))

    def _add_installation(self, folder: Path) -> None:
        if folder in self.found or _is_system(folder):
            return
        self.found.add(folder)
        prefix = folder.parent
        if "node_modules" in folder.parts:
            self.found.add(Path(*folder.parts[: folder.parts.index("node_modules") + 1]))
        elif folder.name in ("bin", "shims") and prefix not in self.forbidden:
            with suppress(OSError):
                self._add_prefix(prefix)

    def _add_prefix(self, prefix: Path) -> None:
        entries = list(prefix.iterdir())
        if not INSTALLED & {entry.name for entry in entries}:
            return
        self.found.update(
            entry
            for entry in entries
            if entry.name in LOOSE_FILES or (entry.is_dir() and not entry.name.startswith("."))
        )
        if (config := prefix / "pyvenv.cfg").is_file():
            for home in re.findall(r"(?m)^home *= *(/.*)", config.read_text(errors="replace")):
                self.add_programs(Path(home))

    def mounts(self, root: Path) -> Iterator[Mount]:
        wanted = {
            path
            for path in self.found
            if os.access(path, os.R_OK)
            and not {path, path.resolve()} & self.forbidden
            and not (path.is_relative_to(root) or _is_system(path))
        }
        return (Mount(path, path) for path in sorted(wanted) if wanted.isdisjoint(path.parents))


def _is_system(path: Path) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in SYSTEM))
