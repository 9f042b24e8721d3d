"""Do tests fail or skip in the sandbox only because it has none of the user's ignored files?

Those files may hold secrets. So only the user's own commit is run with them, and nothing that
such a run prints or reports is kept, apart from which of the tests known before it now pass.
"""

import hashlib
import re
import shlex
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from signoff.config.project import Check
from signoff.files import is_plain, temporary
from signoff.git.repo import Repo
from signoff.git.vault import Vault
from signoff.proof.execution.executor import CheckExecutor
from signoff.proof.execution.testrun import TestRun
from signoff.proof.runners.base import Selection, TestResult
from signoff.proof.verdict import Reason
from signoff.sandbox.base import Mount
from signoff.text import printable
from signoff.words import few

MAX_CANDIDATES = 500
COMMAND = ""  # in a set of test ids, this means that a command failed and no test did
# What tools leave behind, and no test reads.
LITTER = re.compile(
    r"""(?:^|/)(?:
        __pycache__ | \.\w+_cache | \.(?:tox|nox|hypothesis|idea|vscode|DS_Store|nyc_output)
      | \.coverage[^/]* | htmlcov | coverage | node_modules | signoff\.local\.toml
      | [^/]*\.(?:py[co]|swp|orig|log) | [^/]*~
    )$""",
    re.VERBOSE,
)


class Need(Struct, frozen=True):
    """Ignored files that one check needs."""

    paths: list[str]  # a folder ends in a slash
    tests: list[str]  # that pass only with them
    is_red: bool  # without them the check fails, and does not merely skip

    @property
    def command(self) -> str:
        names = [path.rstrip("/") for path in self.paths]
        dashes = ["--"] if any(name.startswith("-") for name in names) else []
        return shlex.join(["signoff", "allow", *dashes, *names])

    @property
    def reason(self) -> Reason:
        tests = ", ".join(few(self.tests, 2))
        effect = f"{tests} cannot pass" if tests else "the check fails"
        message = (
            f"The tests need {', '.join(self.paths)}, which git ignores and the sandbox therefore "
            f"lacks, so {effect} there. To show that to agents and checks, run `{self.command}`."
        )
        return Reason("needs-ignored-file", message)


class IgnoredFiles:
    def __init__(
        self, executor: CheckExecutor, repo: Repo, vault: Vault, head: str, home: Path
    ) -> None:
        """`head` is the base, or its newest ancestor that the user's repository has."""
        self.executor = executor
        self.repo = repo
        self.vault = vault
        self.head = head
        self.home = home

    def needed_by(self, check: Check, base_run: TestRun) -> Need | None:
        """The ignored files that would mend what fails or is skipped on the base, if any would."""
        if not _shortfall(check, base_run) or not self._candidates:
            return None
        own_run = self.executor.baseline(check, self._own_tree)
        if own_run.breach or not _shortfall(check, own_run):
            return None
        seen = [(path, (self.repo.root / path).lstat().st_mtime_ns) for path in self._candidates]
        key = hashlib.sha256(ascii((seen, check.known_failures)).encode()).hexdigest()
        answer = self.executor.remember(
            check, self._own_tree, key, lambda: self._find(check, own_run)
        )
        need: Need | None = msgspec.json.decode(answer, type=Need | None)
        return need

    @cached_property
    def _own_tree(self) -> str:
        own = self.repo.users_own(self.head)
        self.vault.import_commit(self.repo, own)
        return self.vault.tree(own)

    @cached_property
    def _candidates(self) -> list[str]:
        """The ignored files and folders that the sandbox lacks, the shallowest first."""
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        names = [name for name in self.repo.git.fields(*listing) if printable(name) == name]
        # Git also lists a folder that is not itself ignored, if all that it holds is.
        folders = {f"{parent}/" for name in names for parent in Path(name).parents}
        found = [name for name in names if name not in folders and self._could_matter(name)]
        if not found:
            return []
        tracked = self.vault.entries(self._own_tree)
        taken = {*tracked, *(f"{parent}/" for path in tracked for parent in Path(path).parents)}
        found = [name for name in found if name not in taken]
        return sorted(found, key=lambda name: name.rstrip("/").count("/"))[:MAX_CANDIDATES]

    def _could_matter(self, name: str) -> bool:
        path = self.repo.root / name
        if LITTER.search(name.rstrip("/")) or not is_plain(self.repo.root, path):
            return False
        if (path / "pyvenv.cfg").exists() or (path / "CACHEDIR.TAG").exists():
            return False
        others = [self.home, *(mount.target for mount in self.executor.box.mounts)]
        inside = [other for other in others if self.repo.root in other.parents]
        if any(other.is_relative_to(path) or path.is_relative_to(other) for other in inside):
            return False
        return path.is_file() or path.is_dir()

    def _find(self, check: Check, before: TestRun) -> bytes:
        self.executor.announce("Finding out whether the tests need files that git ignores")
        wanted = _shortfall(check, before)
        tests = tuple(before.tests[name] for name in wanted - {COMMAND})
        # Something that did not load may be a conftest or a package, which cannot be selected.
        is_whole = COMMAND in wanted or any(test.outcome == "not-loaded" for test in tests)
        selection = None if is_whole else Selection(tests)
        with temporary(self.executor.box.scratch) as builds:

            @cache
            def run_with(names: tuple[str, ...]) -> TestRun:
                paths = [self.repo.root / name for name in names]
                mounts = [Mount(path, path, scribble=path.is_dir()) for path in paths]
                return self.executor.run_unseen(check, self._own_tree, selection, mounts, builds)

            return msgspec.json.encode(self._narrow(before, wanted, run_with))

    def _narrow(
        self, before: TestRun, wanted: set[str], run_with: Callable[[tuple[str, ...]], TestRun]
    ) -> Need | None:
        """Find as few ignored files as make the `wanted` tests pass, or as many of them as can."""

        def mended_by(names: list[str]) -> set[str]:
            run = run_with(tuple(sorted(names)))
            return {name for name in wanted if _is_mended(before.tests.get(name), run)}

        # Showing every file can itself break a test, one that writes to an ignored file, say.
        choices = _mentioned(self._candidates, before) or self._candidates
        if mended_by(choices) != wanted:
            choices = max([choices, self._candidates], key=lambda names: len(mended_by(names)))
        mended = mended_by(choices)
        if mended:
            mended -= mended_by([])  # those are flaky, or need no more than to run alone
        if not mended:
            return None
        paths = _fewest([], choices, lambda names: mended <= mended_by(names))
        is_red = COMMAND in mended or bool(mended & before.broken.keys())
        return Need(sorted(paths), sorted(mended - {COMMAND}), is_red)


def _shortfall(check: Check, run: TestRun) -> set[str]:
    """What failed or was skipped, unless the user has said that it may."""
    names = {test.id for test in run.tests.values() if test.outcome == "skipped"}
    names |= run.broken.keys()
    if run.unexplained and not run.breach:
        names.add(COMMAND)
    return names - set(check.known_failures)


def _mentioned(names: list[str], run: TestRun) -> list[str]:
    """The files whose names appear in a message of a test that failed or was skipped."""
    said = " ".join({test.message for test in run.tests.values()})
    return [name for name in names if Path(name).stem in said]


def _is_mended(test: TestResult | None, run: TestRun) -> bool:
    if run.breach:
        return False
    if test is None:
        return not run.unexplained
    if test.id in run.tests:
        return test.id in run.passed
    # It stood for a whole file, or for an empty list of parameters, and now there are real tests.
    return test.outcome == "not-loaded" or any(t.path == test.path for t in run.passed.values())


def _fewest(
    given: list[str], choices: list[str], suffices: Callable[[list[str]], bool]
) -> list[str]:
    """Find, by halving, which of `choices` must be added to `given` for `suffices` to hold.

    The caller has seen that it holds with all of them.
    """
    if len(choices) == 1:
        return choices
    left, right = choices[: len(choices) // 2], choices[len(choices) // 2 :]
    for half in (left, right):
        if suffices(given + half):
            return _fewest(given, half, suffices)
    from_left = _fewest(given + right, left, suffices)
    return from_left + _fewest(given + from_left, right, suffices)
