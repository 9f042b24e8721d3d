"""Calling git so that no hook, prompt or inherited variable takes part."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile

from msgspec import Struct

from signoff.errors import SignoffError, disk_full
from signoff.files import is_full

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


class GitError(SignoffError):
    pass


class Git(Struct, frozen=True):
    """How to call git: in which folder, and with which variables and settings."""

    cwd: Path
    env: dict[str, str] = {}
    config: tuple[str, ...] = ()
    timeout: float = 1800

    def using(self, *config: str, **env: object) -> "Git":
        """A copy with more settings, each as `name=value`, and more environment variables."""
        more = {name: str(value) for name, value in env.items()}
        return Git(self.cwd, {**self.env, **more}, (*self.config, *config), self.timeout)

    def run(self, *args: str, stdin: bytes = b"", fine: int = 0) -> bytes:
        """Run git and return its output. Raise unless it exits with 0, or with the code `fine`."""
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
        if done.returncode in (0, fine):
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
            return self.text(*args)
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
    stream = git.run("cat-file", "--batch=%(objectsize)", stdin=line_separated(wanted))
    contents, position = {}, 0
    for object_id in wanted:
        start = stream.index(b"\n", position) + 1
        end = start + int(stream[position:start])
        contents[object_id], position = stream[start:end], end + 1
    return contents


def scrubbed_environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or INHERITED.fullmatch(k)}


def nul_separated(items: list[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))


def line_separated(items: list[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))
