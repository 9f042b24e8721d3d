"""Changes that no test can witness, and what each must show instead."""

import posixpath
import re
from collections.abc import Iterator

from signoff.code.languages.base import Source
from signoff.code.languages.table import parse
from signoff.code.syntax import MAX_BYTES, grammar_of, tokens
from signoff.code.tests import inline_tests
from signoff.config.project import Expect
from signoff.git.vault import SYMLINK
from signoff.proof.change.files import Change, ChangedFile
from signoff.proof.verdict import Reason

ABOUT_TESTS = re.compile(r"(?i)test|cover|\bspecs?\b")
CHANGES_CODE = re.compile(r"(?i)\W*(fix|add|implement|make|support|handle|change|create|write)\b")
CHORES = re.compile(r"(?:^|/)\.(?:gitignore|editorconfig|mailmap)$")
BENCH = re.compile(r"bench(?:es|marks?)?/")
# Files that hold no logic of their own, so that there is nothing in them to inspect.
DATA = re.compile(
    r"""(?ix) ^\.?[^.]*$ | \.(?:
        jsonc?|json5|jsonl|ya?ml|toml|ini|cfg|conf|env|example|xml|csv|tsv|txt|lock|sum|in|typed
      | properties|po|pot|html?|s?css|less|svg|map|snap|golden|j2|jinja2?|te?mpl|hbs|mdx|proto|\d
      | bin|dat|data|log|out|tmp|text|patch|diff|pem|crt|png|jpe?g|gif|ico|pdf|zip|gz|db|sample
    )$"""
)


def route_of(change: Change, task: str, expect: Expect | None) -> Expect | None:
    """The kind of change to judge this as, or None for one that needs a witness.

    That is `expect`, if the user gave it. Otherwise a change that touches only tests is taken
    as "tests", unless its task asked for more than tests.
    """
    if expect or _product_files(change):
        return expect
    # The production code is the same, so any difference in its files is in their inline tests.
    has_tests = change.with_role("test") or any(map(_tokens_differ, change.with_role("code")))
    return "tests" if has_tests and _asks_for_tests(task) else None


def changes_code(file: ChangedFile) -> bool:
    """Whether production code differs by more than its layout, prose and inline tests."""
    old, new = file.old_source, file.new_source
    if file.role != "code" or not (old and new and file.old and file.new):
        return file.role == "code"
    if file.old.mode != file.new.mode:
        return True
    return tokens(_without_tests(old).root) != tokens(_without_tests(new).root)


def off_route(change: Change, route: Expect | None) -> Iterator[Reason]:
    """Object if the change is not of the kind that was expected."""
    if route in ("docs", "tests"):
        for file in _product_files(change):
            message = f"A change of {route} was expected, and this changes production code."
            yield Reason("unexpected-change", message, file.path)
    elif route is None and not any(map(changes_code, change.files)):
        yield Reason(
            "no-code-change",
            "No production code does anything new. If that is as meant, pass `--expect docs`, "
            "`--expect tests` or `--expect refactor`.",
        )


def unread(change: Change) -> Iterator[Reason]:
    """Production files that could be neither inspected nor knocked out."""
    for file in change.with_role("code"):
        name = posixpath.basename(file.path)
        is_text = b"\0" not in file.new_bytes[:8000]
        if file.new and file.new.mode == SYMLINK:
            continue
        if file.new_source or not file.new_bytes or not is_text or DATA.search(name):
            continue
        if grammar_of(file.path) and len(file.new_bytes) <= MAX_BYTES:
            message = "Only the tests speak for this file: Signoff has no rules for its language."
            yield Reason("not-inspected", message, file.path)
        else:
            why = "is over 2 MB" if grammar_of(file.path) else "is in a language with no grammar"
            yield Reason("no-grammar", f"This file {why}, so it was not inspected.", file.path)


def _product_files(change: Change) -> list[ChangedFile]:
    """The files whose production code changed.

    Files such as .gitignore and new benchmarks are left out. No user of the product meets them,
    so they may come along with tests or docs.
    """
    found = []
    for file in change.files:
        is_new_benchmark = BENCH.match(file.path) and not file.old
        if not (CHORES.search(file.path) or is_new_benchmark) and changes_code(file):
            found.append(file)
    return found


def _without_tests(source: Source) -> Source:
    """A production file without its inline tests."""
    cuts = [(start, end, "") for start, end in inline_tests(source)]
    if not cuts:
        return source
    return parse(source.path, source.edited(cuts)) or source


def _tokens_differ(file: ChangedFile) -> bool:
    old, new = file.old_source, file.new_source
    return bool(old and new and tokens(old.root) != tokens(new.root))


def _asks_for_tests(task: str) -> bool:
    first_clause = re.split(r"[,;:\n]|\. | and | with ", task)[0]
    if not task or ABOUT_TESTS.search(first_clause):
        return True
    return bool(ABOUT_TESTS.search(task)) and not CHANGES_CODE.match(task)
