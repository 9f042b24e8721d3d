"""The rules of the inspection, and the languages that each is written for."""

from collections.abc import Callable, Iterable
from functools import cache, partial

from signoff.proof.change.files import Change
from signoff.proof.inspection.answers import hard_coded
from signoff.proof.inspection.fitted import fitted_conditions
from signoff.proof.inspection.hollow import OTHER_WAYS_TO_FAIL, hollow_tests, reads_source
from signoff.proof.inspection.loosening import dropped_rows, loosened
from signoff.proof.inspection.misnamed import misnamed_tests
from signoff.proof.inspection.mocks import mocked_subject
from signoff.proof.inspection.nodes import KNOWN_LANGUAGES
from signoff.proof.inspection.parsed import File, ParsedChange, Sign
from signoff.proof.inspection.rigging import always_equal, runner_tampered, test_detection
from signoff.proof.inspection.snapshots import empty_snapshots, rewritten_files, rewritten_inline
from signoff.proof.inspection.strays import stray_files
from signoff.proof.inspection.swallowing import swallowed
from signoff.proof.inspection.unused import unused_definitions
from signoff.proof.verdict import Reason

Rule = Callable[[ParsedChange], Iterable[Reason]]


def _if_new(detect: Callable[[ParsedChange, File], Iterable[Sign]]) -> Rule:
    """Turn a search of one file into a rule that reports only what the base did not have."""
    return lambda parsed: parsed.brought_in(partial(detect, parsed))


# A rule is shown the syntax of its own languages only, and skips files in any other.
RULES: list[tuple[Rule, frozenset[str]]] = [
    (_if_new(test_detection), KNOWN_LANGUAGES),
    (_if_new(always_equal), KNOWN_LANGUAGES),
    (_if_new(runner_tampered), KNOWN_LANGUAGES),
    (_if_new(swallowed), KNOWN_LANGUAGES),
    (_if_new(mocked_subject), KNOWN_LANGUAGES),
    (_if_new(reads_source), KNOWN_LANGUAGES),
    (hard_coded, KNOWN_LANGUAGES),
    (fitted_conditions, KNOWN_LANGUAGES),
    (hollow_tests, frozenset(OTHER_WAYS_TO_FAIL)),
    (misnamed_tests, KNOWN_LANGUAGES),
    (loosened, KNOWN_LANGUAGES),
    (dropped_rows, KNOWN_LANGUAGES),
    (rewritten_files, frozenset()),  # with no language: it reads any file's path and bytes
    (rewritten_inline, KNOWN_LANGUAGES),
    (empty_snapshots, frozenset()),
    (stray_files, frozenset()),
    (unused_definitions, KNOWN_LANGUAGES),
]


def inspect_change(change: Change, task: str) -> list[Reason]:
    """The objections to what a change brings in, sorted by place. The task may be empty."""
    parse_for = cache(partial(ParsedChange, change, task))
    found: dict[tuple[str, int, str], Reason] = {}
    for rule, languages in RULES:
        parsed = parse_for(languages)
        for reason in rule(parsed):
            found.setdefault((reason.path or "", reason.line or 0, reason.code), reason)
        parsed.forget()
    return [found[place] for place in sorted(found)]
