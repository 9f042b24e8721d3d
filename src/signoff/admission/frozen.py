"""The user's own evidence, frozen at admission: hidden tests, and the scripts of `--must`."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.files import read_untrusted
from signoff.git.repo import Repo
from signoff.git.tree import Tree
from signoff.git.vault import FILE, Vault
from signoff.jobs.asked import save_files
from signoff.jobs.spec import Spec
from signoff.proof.asked.records import SCRIPT, File, Files
from signoff.proof.change.roles import role_of, scripts_called
from signoff.store.owner import open_store
from signoff.text import decode, printable

MAX_FILES = 2000
MAX_MB = 10
EXECUTABLE = "100755"
LITTER = {".git", "__pycache__", ".pytest_cache", "node_modules", ".DS_Store"}
RUNS_TESTS = re.compile(r"\b(?:pytest|unittest|jest|vitest|mocha)\b|--test\b")
WORD_END = "([^[:alnum:]_]|$)"  # for `git grep`, which on a Mac knows only POSIX's classes

Side = Callable[[str], File | None]  # gives a file by its path from the repository's root


def with_hidden_tests(home: Home, spec: Spec, folder: Path, vault: Vault) -> Spec:
    """Store the tests in `folder` for the job. If they lie in a working tree, they are no work."""
    files = _hidden_files(folder)
    in_base = _paths_within(folder, spec.repo.root, Tree(vault, spec.base))
    if spec.agent and in_base:
        raise _bad_hidden(folder, "is in the author's checkout. Move it out of the repository")
    if spec.snapshot and not in_base:
        strays = _paths_within(folder, spec.repo.root, Tree(vault, spec.snapshot))
        spec = replace(spec, snapshot=vault.edit(spec.snapshot, dict.fromkeys(strays)))
    return replace(spec, hidden_files=_stored(home, files))


def with_must_scripts(
    home: Home, spec: Spec, sides: list[Side], base: Tree, users_own: Sequence[str]
) -> Spec:
    """Store the scripts that the job's commands name, each from the first side that has it.

    Only `users_own`, the commands that no coordinator gave, may name one outside the repository.
    """
    if not all(command.strip() for command in spec.must):
        raise SignoffError("usage", "`--must` is empty. Give it a shell command.")
    root, cwd = spec.repo.root, spec.must_folder
    to_root = posixpath.relpath(root, root / cwd)
    relative = [command.replace(f"{root}/", f"{to_root}/") for command in spec.must]
    files = _must_scripts(relative, cwd, sides, base) | _outside_scripts(users_own, root, cwd)
    return replace(spec, must_scripts=_stored(home, files) if files else None)


def _outside_scripts(commands: Sequence[str], root: Path, cwd: str) -> Files:
    """The named scripts that lie outside the repository, by their full paths."""
    files = {}
    for word in SCRIPT.findall(" ".join(commands)):
        path = Path(posixpath.normpath(root / cwd / word))
        if path.is_file() and not path.is_relative_to(root):
            if path.stat().st_size > MAX_MB * 2**20:
                raise SignoffError("usage", f"`--must` names {path}, which is over {MAX_MB} MB.")
            files[str(path)] = File(_mode(path), path.read_bytes())
    return files


def _stored(home: Home, files: Files) -> str:
    with open_store(home) as store, store.transaction() as tx:
        return save_files(tx, files)


def _hidden_files(folder: Path) -> Files:
    """The files under `folder`, by the paths that they will have in the repository."""
    if not folder.is_dir():
        raise _bad_hidden(folder, "is not a folder. Name the folder that holds the tests")
    files: Files = {}
    room = MAX_MB * 2**20
    for path in _files_under(folder):
        name = path.relative_to(folder).as_posix()
        if printable(name) != name or not path.is_file():
            raise _bad_hidden(folder, f"holds {printable(name)}, which cannot be read. Remove it")
        room -= path.stat().st_size
        if room < 0 or len(files) == MAX_FILES:
            raise _bad_hidden(
                folder, f"is over the limit of {MAX_FILES:,} files or {MAX_MB} MB. Keep only tests"
            )
        files[name] = File(_mode(path), path.read_bytes())
    if not files:
        raise _bad_hidden(folder, "is empty. Put the tests in it, laid out as in the repository")
    return files


def _paths_within(folder: Path, root: Path, tree: Tree) -> list[str]:
    """The tree's files that lie in this folder of the working tree at `root`."""
    folder, root = folder.resolve(), root.resolve()
    if not folder.is_relative_to(root):
        return []
    return [path for path in tree.entries if (root / path).is_relative_to(folder)]


def _must_scripts(commands: Sequence[str], cwd: str, sides: list[Side], base: Tree) -> Files:
    def find(path: str) -> File | None:
        return next(filter(None, (side(path) for side in sides)), None)

    def read(path: str) -> str | None:
        file = find(path)
        return None if file is None or _is_the_product(path, base) else decode(file.data)

    paths = scripts_called([(cwd, command) for command in commands], read)
    for command in filter(RUNS_TESTS.search, commands):
        named = (posixpath.normpath(f"{cwd}/{word}") for word in re.findall(r"[\w./-]+", command))
        paths.update(path for path in named if role_of(path, set()) == "test")
    found = {path: find(path) for path in sorted(paths)}
    return {path: file for path, file in found.items() if file}


def in_commit(tree: Tree) -> Side:
    def find(path: str) -> File | None:
        data = tree.read(path)
        if data is None:
            return None
        return File(FILE if tree.entries[path].mode == FILE else EXECUTABLE, data)

    return find


def in_working_tree(repo: Repo) -> Side:
    """An ignored file is left out. It may be a secret, which only `signoff allow` may show."""

    def find(path: str) -> File | None:
        if {"..", *LITTER} & set(path.split("/")):
            return None
        data = read_untrusted(repo.root, repo.root / path, MAX_MB * 2**20)
        if data is None or (repo.root / path.partition("/")[0] / "pyvenv.cfg").exists():
            return None  # an installed program is shown in the sandbox as it is
        is_ignored = repo.git.maybe("check-ignore", "--", path) is not None
        return None if is_ignored else File(_mode(repo.root / path), data)

    return find


def _is_the_product(path: str, base: Tree) -> bool:
    """Whether a test imports or runs this file, so that a command is meant to try the new one."""
    if role_of(path, set()) != "code" or path not in base.entries:
        return False
    folder, name = posixpath.split(path)
    stem, package = re.escape(posixpath.splitext(name)[0]), re.escape(posixpath.basename(folder))
    module = rf"(([[:alnum:]_.]+\.)?{package}\.)?{stem}" if package else stem
    uses = [
        rf"^[[:space:]]*(import {module}{WORD_END}|from {module} import )",
        rf"""["']\.[^"']*/{stem}(\.[[:alnum:]_]+)?["']""",  # a relative import
        rf"""["']({re.escape(path)}|{re.escape(name)})["']""",
    ]
    if package:
        start = rf"^[[:space:]]*from ([[:alnum:]_.]+\.)?{package} import "
        uses.append(f"{start}(.*[^[:alnum:]_])?{stem}{WORD_END}")
    found = base.vault.git.maybe("grep", "-lzIE", "-e", "|".join(uses), base.commit, "--") or ""
    users = (each.partition(":")[2] for each in found.split("\0")[:-1])
    return any(role_of(user, set()) == "test" for user in users)


def _files_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in LITTER:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files_under(path)
        else:
            yield path


def _mode(path: Path) -> str:
    return EXECUTABLE if path.stat().st_mode & 0o100 else FILE


def _bad_hidden(folder: Path, problem: str) -> SignoffError:
    return SignoffError("usage", f"`--hidden {printable(str(folder))}` {problem}.")
