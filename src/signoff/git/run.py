"""Calling git so that no hook, prompt or inherited variable takes part."""

import os
import re
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from signoff.errors import SignoffError, disk_full
from signoff.files import is_full

T = TypeVar("T")
QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
# The GIT_* variables that git may inherit. The others are dropped: when Signoff is started by a git
# hook, they would point at another index or repository.
INHERITED = re.compile(
    r"GIT_(EXEC_PATH|SS[HL]\w*|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))"
)
FIXED = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",
}
FULL = ("No space left", "Out of diskspace", "quota exceeded")
# What git may say of a repository whose files are missing or damaged.
DAMAGE = re.compile(
    r"corrupt|not a git repo|cannot change to|bad (object|tree|config|shallow|ref|revision|file)"
    r"|unable to (read|unpack|parse|access|resolve)|could not (read|parse)|not a (valid|tree)"
    r"|(invalid|missing) (object|blob|tree|shallow)|is empty|inflate|packfile|broken|cannot read"
    r"|did not send all|unknown revision|failed to (read|unpack)|unresolved delta|missing$",
    re.IGNORECASE,
)


class GitError(SignoffError):
    pass


class Git(Struct, frozen=True):
    """How to call git: in which folder, and with which variables and settings."""

    cwd: Path
    env: dict[str, str] = {}
    config: tuple[str, ...] = ()
    timeout: float = 1800
    # Is called when the repository seems damaged, before the command is tried once more. It returns
    # the error to raise if that fails too, or None if nothing was damaged.
    mend: Callable[[], SignoffError | None] | None = None

    def using(self, *config: str, **env: object) -> "Git":
        """A copy with more settings, each as `name=value`, and more environment variables."""
        more = {name: str(value) for name, value in env.items()}
        return replace(self, env={**self.env, **more}, config=(*self.config, *config))

    def run(self, *args: str, stdin: bytes = b"", fine: int = 0) -> bytes:
        """Run git and return its output. Raise unless it exits with 0, or with the code `fine`."""
        return self.mending(lambda: self._run(args, stdin, fine))

    def mending(self, attempt: Callable[[], T]) -> T:
        """The attempt's result. If it meets damage, that is mended and it is made again."""
        try:
            return attempt()
        except GitError as error:
            if not (self.mend and DAMAGE.search(error.message.partition(": ")[2])):
                raise
        damage = self.mend()
        try:
            return attempt()
        except GitError as error:
            raise damage or error from None

    def _run(self, args: tuple[str, ...], stdin: bytes, fine: int) -> bytes:
        try:
            done = subprocess.run(
                self._command(args),
                input=stdin,
                capture_output=True,
                env=self._environment(),
                timeout=self.timeout,
            )
        except FileNotFoundError:
            raise SignoffError("no-git", "git is not installed. Install 2.38 or later.") from None
        except subprocess.TimeoutExpired:
            raise GitError("git-failed", f"`git {args[0]}` hung in {self.cwd}.") from None
        # `git grep` also exits with 1 when it could not read a file.
        met_damage = self.mend and DAMAGE.search(os.fsdecode(done.stderr))
        if done.returncode == 0 or (done.returncode == fine and not met_damage):
            return done.stdout
        raise self._failure(args[0], done.stderr)

    def finish(self, *args: str) -> None:
        """Run git so that neither Ctrl-C nor the end of this process stops it halfway."""
        with TemporaryFile() as output:
            git = subprocess.Popen(
                self._command(args),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self._environment(),
                start_new_session=True,
            )
            if git.wait():
                output.seek(0)
                raise self._failure(args[0], output.read())

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def fields(self, *args: str) -> list[str]:
        """The NUL-separated fields that a command prints when it is given -z."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def maybe(self, *args: str) -> str | None:
        """The command's output, or None if it fails."""
        try:
            return replace(self, mend=None).text(*args)
        except GitError:
            return None

    def _command(self, args: tuple[str, ...]) -> list[str | Path]:
        options = [part for setting in (*QUIET, *self.config) for part in ("-c", setting)]
        return ["git", "-C", self.cwd, *options, *args]

    def _environment(self) -> dict[str, str]:
        return {**scrubbed_environment(), **FIXED, **self.env}

    def _failure(self, verb: str, output: bytes) -> SignoffError:
        problem = output.decode(errors="replace").strip()
        if any(sign in problem for sign in FULL) or ("write" in problem and is_full(self.cwd)):
            return disk_full(self.cwd)
        return GitError("git-failed", f"`git {verb}` failed in {self.cwd}: {problem[:2000]}")


def read_objects(git: Git, objects: Iterable[str]) -> dict[str, bytes]:
    wanted = list(dict.fromkeys(objects))
    if not wanted:
        return {}
    return git.mending(lambda: _read_objects(replace(git, mend=None), wanted))


def object_sizes(git: Git, objects: list[str]) -> list[int]:
    def ask() -> list[int]:
        command = ("cat-file", "--batch-check=%(objectsize)")
        listing = replace(git, mend=None).run(*command, stdin=line_separated(objects))
        return [_size(line) for line in listing.splitlines()]

    return git.mending(ask)


def _size(answer: bytes) -> int:
    if not answer.isdigit():
        raise GitError("git-failed", f"`git cat-file` failed: {os.fsdecode(answer)}")
    return int(answer)


def _read_objects(git: Git, wanted: list[str]) -> dict[str, bytes]:
    stream = git.run("cat-file", "--batch=%(objectsize)", stdin=line_separated(wanted))
    contents, position = {}, 0
    for object_id in wanted:
        start = stream.index(b"\n", position) + 1
        end = start + _size(stream[position : start - 1])
        contents[object_id], position = stream[start:end], end + 1
    return contents


def scrubbed_environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or INHERITED.fullmatch(k)}


def nul_separated(items: list[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))


def line_separated(items: list[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))
