"""Running a filter from the user's git config, such as git-crypt, on some bytes."""

import re
import shlex
import subprocess

from msgspec import Struct

from signoff.git.repo import Repo
from signoff.git.run import scrubbed_environment
from signoff.words import flat, last_words

SECONDS = 120


class FilterFailed(Exception):
    """Its text completes "The filter ...", and gives the fix."""


class Driver(Struct, frozen=True):
    """One filter from the user's git config.

    It runs in the user's own folder, never in a checkout that an agent wrote.
    """

    repo: Repo
    name: str

    def clean(self, path: str, content: bytes) -> bytes:
        """What git would store for a file with this content."""
        command = self._setting("clean")
        if not command:
            self._require_no_cleaning()
            return content
        stored = self._run(command, path, content)
        if "%f" in command and stored != content and self.smudge(path, stored) != content:
            # It may have read the user's own file of that name, and not what it was given.
            raise FilterFailed("does not give back what it was given. Add the file yourself.")
        return stored

    def smudge(self, path: str, stored: bytes) -> bytes | None:
        """What a checkout would write for this blob, or None if that is unknown.

        The result may be a decrypted secret, so never show it to an agent.
        """
        command = self._setting("smudge")
        if not command:
            return stored if self._setting("clean") else None
        try:
            return self._run(command, path, stored)
        except FilterFailed:
            return None

    def _require_no_cleaning(self) -> None:
        """Raise unless the filter is meant to act only on checkout, with no `clean` command."""
        if self._setting("process"):
            raise FilterFailed(f"has only a `process`. Set `filter.{self.name}.clean` as well.")
        if self._setting("smudge") and self._setting("required", "--bool") != "true":
            return
        if self.name.startswith("git-crypt"):
            raise FilterFailed("is locked in this clone. Run `git-crypt unlock`.")
        raise FilterFailed(
            "is not set up in this clone. Set it up or, if you do without it, run "
            f"`git config {shlex.quote(f'filter.{self.name}.clean')} cat`."
        )

    def _setting(self, key: str, *options: str) -> str | None:
        return self.repo.git.maybe("config", *options, f"filter.{self.name}.{key}")

    def _run(self, command: str, path: str, content: bytes) -> bytes:
        if "%f" in command and path.startswith("-"):
            raise FilterFailed("would take that name for an option. Rename the file.")
        fillers = {"%f": shlex.quote(path), "%%": "%"}
        git = self.repo.git
        try:
            done = subprocess.run(
                ["/bin/sh", "-c", re.sub("%[f%]", lambda found: fillers[found[0]], command)],
                input=content,
                capture_output=True,
                cwd=git.cwd,
                env=scrubbed_environment() | git.env,
                timeout=SECONDS,
            )
        except (subprocess.TimeoutExpired, OSError) as error:
            raise FilterFailed(f"did not run to its end ({error}). Repair it.") from None
        if done.returncode != 0:
            said = last_words(flat(done.stderr.decode(errors="replace")), 300) or "no message"
            raise FilterFailed(f"exited with {done.returncode} ({said}). Repair it.")
        return done.stdout
