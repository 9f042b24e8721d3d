"""Finding the folders that a program needs in order to run, without showing anything else."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from signoff.sandbox.base import Mount

SYSTEM = [Path(p) for p in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")]
# Named one by one, because /etc also holds password hashes and registry tokens.
ETC = [
    *("alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "hosts", "localtime"),
    *("os-release", "mime.types", "protocols", "services", "fonts", "terminfo", "crypto-policies"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "ca-certificates"),
    *("java*", "maven/m2.conf", "maven/logging", "python3*", "perl", "php", "R"),
]
MASKED = ["/usr/etc/npmrc", "/usr/local/etc/npmrc"]
ALTERNATIVES = Path("/etc/alternatives")
SEEN_ANYWAY = tuple(f"{folder}/" for folder in (*SYSTEM, ALTERNATIVES))
# The parts of an installation that are shown beside its `bin`. Anything else there may be the
# user's own files, and installations keep tokens in etc, conf, pkgs, var and their dot-files.
PARTS = [
    *("bin", "sbin", "shims", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"),
    *("versions", "version", "installs", "plugins", "*env.d", "tools/image", "tools/user"),
    *("*-conda-*", "ssl/cacert.pem", "ssl/openssl.cnf", "Cellar", "opt"),
    *("release", "jmods", "jre", "conf/security", "conf/logging*", "boot"),  # Java and Maven
]
GO_ROOT = "pkg/tool"


class Finder:
    """Collects the paths that programs need, and turns them into mounts.

    It never mounts the repository, the user's home, a `private` path, or any folder that contains
    one of those.
    """

    def __init__(self, root: Path, private: Iterable[Path] = ()) -> None:
        self.root = root
        hidden = [root, Path.home() / ".local/share", Path.home() / ".config", *private]
        hidden += [path.resolve() for path in hidden]
        self.forbidden = {step for path in hidden for step in (path, *path.parents)}
        self.found: set[Path] = set()
        self.seen: set[Path] = set()

    def add_programs(self, folder: Path) -> None:
        """Add a folder of programs, its installation, and those that its symlinks lead to."""
        if folder in self.seen or not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
            return
        self.seen.add(folder)
        self._add_installation(folder)
        if folder.resolve() != folder:
            self.add_programs(folder.resolve())
            return
        system = _is_system(folder)
        for entry in os.scandir(folder):
            if entry.is_symlink() and not (system and _stays_in_system(entry.path)):
                self.add_file(Path(entry.path))

    def add_file(self, path: Path) -> None:
        """Add one program, following its symlinks."""
        for _ in range(8):  # each link in a chain must be there
            if path.parent.name in ("bin", "shims") or "node_modules" in path.parts:
                self._add_installation(path.parent)
            elif os.path.isfile(path):  # noqa: PTH113 (Path's raises where it may not look)
                self.found.add(path)
            if not os.path.islink(path):  # noqa: PTH114
                return
            path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))

    def allows(self, path: Path) -> bool:
        return os.access(path, os.R_OK) and not {path, path.resolve()} & self.forbidden

    def mounts(self) -> Iterator[Mount]:
        outside = (p for p in self.found if not (p.is_relative_to(self.root) or _is_system(p)))
        wanted = set(filter(self.allows, outside))
        return (Mount(path, path) for path in sorted(wanted) if wanted.isdisjoint(path.parents))

    def _add_installation(self, folder: Path) -> None:
        if folder in self.found or _is_system(folder):
            return
        self.found.add(folder)
        modules = outermost_modules(folder)
        if modules:
            self.found.add(modules)
        elif folder.name in ("bin", "shims") and folder.parent not in self.forbidden:
            with suppress(OSError):
                self._add_prefix(folder.parent)

    def _add_prefix(self, prefix: Path) -> None:
        self.found.update(prefix / part for part in PARTS if "*" not in part)
        self.found.update(path for part in PARTS if "*" in part for path in prefix.glob(part))
        self.found.update(go for go in (prefix, prefix / "go") if (go / GO_ROOT).is_dir())
        for version in (*prefix.glob("installs/*/*"), *prefix.glob("versions/*")):
            if version.is_symlink():  # a version manager may link to an installation elsewhere
                self.add_programs(version / "bin")
        config = prefix / "pyvenv.cfg"
        if config.is_file():
            for home in re.findall(r"(?m)^home *= *(/.*)", config.read_text(errors="replace")):
                self.add_programs(Path(home))


def system_paths(*, network: bool) -> list[Path]:
    names = [*ETC, "resolv.conf"] if network else ETC
    paths = [*SYSTEM, *(found for name in names for found in Path("/etc").glob(name))]
    return [path for path in paths if os.access(path, os.F_OK)]


def masked_files() -> list[Path]:
    return [
        path for path in map(Path, MASKED) if os.access(path, os.R_OK) and not path.is_symlink()
    ]


def outermost_modules(path: Path) -> Path | None:
    return next((p for p in reversed((path, *path.parents)) if p.name == "node_modules"), None)


def _is_system(path: Path) -> bool:
    return f"{path}/".startswith(SEEN_ANYWAY)


def _stays_in_system(link: str) -> bool:
    """Whether a symlink leads to a system folder.

    It avoids `Path`, which is too slow for the thousands of links in /usr/bin.
    """
    target = os.readlink(link)  # noqa: PTH115
    return "/" not in target or target.startswith(SEEN_ANYWAY)
