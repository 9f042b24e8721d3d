"""The user's own skills, commands and instruction files, which an agent's `share` names.

The agent gets copies, so nothing that it does can change them, and no link of theirs leads out of
the sandbox. Logins lie beside these files, so only what has their shape is copied.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from signoff.agents.login import VENDORS
from signoff.code.redaction import Redactor
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.text import printable

FOLDER = re.compile(r"([\w-]*-)?(skills?|commands?|prompts|agents?|rules|output-styles)")
LOGINS = (*(vendor.file for vendor in VENDORS.values()), ".local/share/opencode/auth.json")
# OpenClaw keeps its logins below a folder named `agents`, so that has the shape of a shared one.
LOGIN_NAMES = {Path(path).name.lstrip(".") for path in LOGINS} | {"auth-profiles.json"}
TOKEN_FIELD = re.compile(rb'"(access|refresh)_?[tT]oken"\s*:\s*"[\w.~+/=-]{24}')
MAX_FILES = 2000
MAX_MB = 20
MAX_DEPTH = 12


class SharedFile(Struct, frozen=True):
    data: bytes
    is_program: bool


class Shared(Struct, frozen=True):
    files: dict[Path, SharedFile] = {}  # by path from the home folder
    left_out: list[str] = []  # a sentence on each

    def copy_into(self, home: Path) -> None:
        """`home` must be new, so that no link of an agent's can be in the way."""
        for path, file in self.files.items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_bytes(file.data)
            (home / path).chmod(0o555 if file.is_program else 0o444)


def require_shareable(home: Home, share: Sequence[str]) -> None:
    for entry in share:
        _checked(home, entry)


def shared_files(home: Home, share: Sequence[str]) -> Shared:
    """Read what is shared. A file that is, or may be, a login is left out."""
    shared = Shared({}, [])
    scanner = Redactor(home)
    room = MAX_MB * 2**20
    found = (each for entry in share for each in _walk(home, _checked(home, entry), ()))
    for count, (path, problem) in enumerate(found):
        place = path.relative_to(Path.home())
        if not problem:
            room -= path.stat().st_size
        if room < 0 or count >= MAX_FILES:
            message = f"An agent can share {MAX_FILES:,} files of {MAX_MB} MB in all."
            raise SignoffError("bad-config", f"{message} Name fewer in its `share`.")
        data = b"" if problem else path.read_bytes()
        if _holds_secret(scanner, data):
            problem = "holds a secret"
        if problem:
            shared.left_out.append(f"~/{place} is not shared, as it {problem}.")
        else:
            shared.files[place] = SharedFile(data, os.access(path, os.X_OK))
    return shared


def _holds_secret(scanner: Redactor, data: bytes) -> bool:
    text = printable(data.decode(errors="replace"))
    return bool(TOKEN_FIELD.search(data)) or scanner.redact(text) != text


def _checked(home: Home, entry: str) -> Path:
    path = Path(os.path.normpath(os.path.expanduser(entry)))  # noqa: PTH111 (never raises)
    if Path.home() not in path.parents:
        problem: str | None = "is not in your home folder"
    elif not path.exists():
        problem = "does not exist"
    elif not _has_shared_shape(path):
        problem = "is neither a Markdown file nor among skills, commands, prompts, agents or rules"
    else:
        problem = _problem_with(home, path, may_be_link=True)  # any folder above it may be one
    if problem:
        fix = 'Name paths like "~/.claude/skills" and "~/.codex/AGENTS.md" in the agent\'s `share`.'
        raise SignoffError("bad-config", f"{entry} cannot be shared, as it {problem}. {fix}")
    return path


def _walk(home: Home, path: Path, above: tuple[Path, ...]) -> Iterator[tuple[Path, str | None]]:
    """Each file at or below `path`, with why it cannot be shared, if so."""
    problem = _problem_with(home, path, may_be_link=path.is_symlink())
    if problem or path.is_file():
        yield path, problem
    elif path.resolve() in above or len(above) >= MAX_DEPTH:
        yield path, "leads in a circle, or too deep"
    else:
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):  # such as .git and .env
                yield from _walk(home, child, (*above, path.resolve()))


def _problem_with(home: Home, path: Path, *, may_be_link: bool) -> str | None:
    if not (path.is_file() or path.is_dir()) or not os.access(path, os.R_OK):
        return "cannot be read"
    real = path.resolve()
    if real.is_relative_to(home.state.resolve()) or real == home.config.resolve():
        return "is one of Signoff's own files"
    if real.name.lstrip(".") in LOGIN_NAMES or _is_linked_to_login(real):
        return "is a login"
    if may_be_link and not (_has_shared_shape(real) or (real / "SKILL.md").is_file()):
        return "is a link to something that is no skill, command or Markdown file"
    return None


def _has_shared_shape(path: Path) -> bool:
    """Whether it is a Markdown file, or lies in a folder such as `skills` and is not hidden."""
    homes = (home for home in (Path.home(), Path.home().resolve()) if path.is_relative_to(home))
    steps = path.relative_to(next(homes, path.anchor)).parts
    for step in reversed(steps):
        if step.startswith("."):
            break
        if FOLDER.fullmatch(step):
            return True
    return path.is_file() and path.suffix.lower() == ".md"


def _is_linked_to_login(path: Path) -> bool:
    """Whether it is another name of a login's file, as a hard link is."""
    for login in LOGINS:
        with suppress(OSError):
            if path.samefile(Path.home() / login):
                return True
    return False
