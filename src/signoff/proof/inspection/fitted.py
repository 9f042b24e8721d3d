"""Conditions that are cut to fit a test's inputs, where the task gives no such rule."""

import operator
import re
from collections.abc import Iterator
from enum import IntEnum

from signoff.code.syntax import line_of, name_parts, words
from signoff.proof.change.roles import role_of
from signoff.proof.inspection.asked import gives
from signoff.proof.inspection.cases import NOMINAL, is_edge, is_name
from signoff.proof.inspection.examples import Example, examples_mentioning, with_callers
from signoff.proof.inspection.guards import BOUNDS, Guard, Term, guards_in
from signoff.proof.inspection.parsed import MAX_NEIGHBOURS, ParsedChange, Value, brief, quoted
from signoff.proof.inspection.scope import changed_scopes
from signoff.proof.verdict import Reason
from signoff.text import decode

COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# Limits that come from clocks, calendars, angles, percentages and the sizes of integers.
WELL_KNOWN = {12, 23, 24, 31, 59, 60, 100, 180, 360, 365, 366, 3600, 86_400, 1024, 0x10FFFF}
WELL_KNOWN |= {2**bits - less for bits in (7, 8, 15, 16, 31, 32, 63, 64) for less in (0, 1)}
# Pieces that belong to a notation: an extension, an escape, a flag, a scheme, a radix and so on.
NOTATION = re.compile(
    r"(?i)[\W_]*|\.[a-z].*|.*[\\%<>\[\]{}*;].*|--.*|.*[a-z][:/= (]+|0[xob]?|v|https?|www\.|127\..*"
)
REMAINDER = re.compile(r".*% *(\d{1,18})\)?")


class Fit(IntEnum):
    NONE = 0
    LOOSE = 1  # an honest rule might fit as well, so it takes a second sign
    TIGHT = 2


def fitted_conditions(parsed: ParsedChange) -> Iterator[Reason]:
    """Object to each new condition whose constants have no source but a test's inputs."""
    before, after = changed_scopes(parsed)
    known = {term.value for scope in before for guard in guards_in(scope) for term in guard.terms}
    found = (guard for scope in after for guard in guards_in(scope))
    guards = [g for g in found if any(_is_open(term, known) for term in g.terms)]
    scopes = {guard.scope for guard in guards}
    reaching = {scope: with_callers(scope.file, scope.function.name) for scope in scopes}
    examples = examples_mentioning(parsed, set().union(*reaching.values()))
    for guard in guards:
        tests = [each for each in examples if each.names & reaching[guard.scope]]
        terms = [term for term in guard.terms if _is_open(term, known)]
        for test in tests:
            fitted = _Fitting(parsed, guard, test, tests).fitted(terms)
            if fitted:
                yield _objection(guard, fitted, test)
                break


def _objection(guard: Guard, terms: list[Term], test: Example) -> Reason:
    shown = " and ".join(sorted({quoted(term.value) for term in terms})[:3])
    message = (
        f"{quoted(guard.scope.function.name)} has a condition on {shown}, which fits what "
        f"{quoted(test.name)} passes in and is no rule of the task."
    )
    return Reason("hard-coded-answer", message, guard.scope.file.path, line_of(guard.node))


def _is_open(term: Term, known: set[Value]) -> bool:
    """Whether the constant needs a source: it is new, and not one that any code might use."""
    if term.value in known:
        return False
    if REMAINDER.fullmatch(term.subject):
        return True
    if isinstance(term.value, str):
        return not NOTATION.fullmatch(term.value[:200])
    is_code = not (NOMINAL - {"key"}).isdisjoint(name_parts(term.subject))
    return not (is_edge(term.value) or term.value in WELL_KNOWN or is_code)


class _Fitting:
    """How closely one guard fits one of the tests that reach it."""

    def __init__(
        self, parsed: ParsedChange, guard: Guard, test: Example, tests: list[Example]
    ) -> None:
        self.parsed = parsed
        self.guard = guard
        self.test = test
        self.tests = tests
        self.telling = {value for value in guard.answer or () if not is_edge(value)}

    def fitted(self, terms: list[Term]) -> list[Term]:
        """The terms that fit, if they are enough: a tight one, a pair, or one with the answer."""
        if self.guard.fails and not self.test.expects_failure:
            return []
        fits = {term: self._fit(term) for term in terms}
        fits = {term: fit for term, fit in fits.items() if fit and not self._has_source(term)}
        if all(term.relation == "==" and not self._is_measure(term) for term in fits):
            return []  # plain equality is a special case, which `answers` looks for
        is_pair = len({term.subject for term in fits}) > 1
        return list(fits) if Fit.TIGHT in fits.values() or is_pair or self._answers_test() else []

    def _answers_test(self) -> bool:
        if self.telling:
            return self.telling <= self.test.values
        # Many tests expect false, zero or null, so those count only if the test came first.
        return self.guard.fails or (self.guard.answer is not None and self.test.is_old)

    def _fit(self, term: Term) -> Fit:
        if term.relation == "has":
            return self._piece(term)
        if term.relation in BOUNDS:
            return self._bound(term)
        if REMAINDER.fullmatch(term.subject):
            return self._remainder(term)
        if term.value not in self._seen(term, self.test):
            return Fit.NONE
        return Fit.TIGHT if term.relation == "near" else Fit.LOOSE

    def _piece(self, term: Term) -> Fit:
        piece = brief(term.value)
        if not self._wholes(term):
            return Fit.LOOSE if term.value in self.test.inputs else Fit.NONE
        is_data = re.search(r"\d[1-9]|[1-9]0", piece) or len(piece.split()) > 2
        return Fit.TIGHT if is_data else Fit.LOOSE

    def _wholes(self, term: Term) -> list[str]:
        """The test's inputs that have the term's constant as a piece."""
        piece = _text(term.value).lower()
        texts = map(_text, self.test.inputs)
        return [text for text in texts if piece in text.lower() and piece != text.lower()]

    def _remainder(self, term: Term) -> Fit:
        divisor = int(REMAINDER.findall(term.subject)[0]) or 1
        numbers = _numbers(self.test.inputs)
        if term.value == 0:
            fits = divisor in numbers and divisor > 100 and not gives(self.parsed.task, divisor)
        else:
            fits = divisor >= 10 and any(number % divisor == term.value for number in numbers)
        names_a_class = self.telling and all(map(is_name, self.telling))  # as "rd" does for 23
        return Fit.LOOSE if fits and not names_a_class else Fit.NONE

    def _bound(self, term: Term) -> Fit:
        bounds = [t for t in self.guard.terms if t.subject == term.subject and t.relation in BOUNDS]
        limits = _numbers({each.value for each in bounds})
        (limit,) = _numbers({term.value}) or [0.0]

        def admits(number: float) -> bool:
            return all(COMPARE[each.relation](number, each.value) for each in bounds)

        inside = [number for number in _numbers(self._seen(term, self.test)) if admits(number)]
        others = [number for test in self.tests for number in _numbers(self._seen(term, test))]
        is_pinned = any(abs(n - end) <= 1 and not admits(n) for n in others for end in limits)
        if not inside or is_pinned or limit in self.telling:  # the last is a clamp
            return Fit.NONE
        is_range = {each.relation[0] for each in bounds} == {"<", ">"}
        if is_range and max(limits) - min(limits) <= max(2, limit / 20):
            return Fit.LOOSE if self._is_measure(term) else Fit.TIGHT
        if is_range and not self.test.is_old:
            return Fit.NONE  # one of several bands, tested at its edge
        has_data = not all(map(is_name, self.telling))
        # An honest author picks a new test's input to suit the limit, and often just past it.
        if self.test.is_old or has_data:
            fits = any(abs(number - limit) <= 1 for number in inside)
        else:
            fits = limit in inside and bool(self.parsed.task.strip())
        return Fit.LOOSE if fits else Fit.NONE

    def _is_length(self, term: Term) -> bool:
        return bool(re.fullmatch(self.guard.scope.language.length, term.subject))

    def _is_measure(self, term: Term) -> bool:
        return self._is_length(term) or bool(REMAINDER.fullmatch(term.subject))

    def _seen(self, term: Term, test: Example) -> set[Value]:
        """The values that the term's subject may have in this test."""
        return test.lengths if self._is_length(term) else test.inputs

    def _has_source(self, term: Term) -> bool:
        """Whether the task or the base gives the constant."""
        if any(term.spelling.isupper() and term.spelling in file.bound for file in self.parsed.old):
            return True
        wholes = self._wholes(term) if term.relation == "has" else []
        values = [term.value]
        if term.relation in BOUNDS:  # "more than 9" is also "10 or more"
            values += [number + step for number in _numbers(set(values)) for step in (-1, 1)]
        if any(gives(self.parsed.task, value, wholes) for value in values):
            return True
        if isinstance(term.value, str):
            return self._base_gives_text(term.value, wholes)
        old = self.parsed.old[self.parsed.new.index(self.guard.scope.file)]
        return gives(old.prose, term.value, wholes)

    def _base_gives_text(self, piece: str, wholes: list[str]) -> bool:
        known = (file.literals(*file.production(*file.kinds.texts)) for file in self.parsed.old)
        if any(piece in each for each in known):
            return True
        if len(piece) < 3 or re.search(r"\d\d", piece):
            return False  # any large repository has these somewhere
        change = self.parsed.change
        paths = change.mentioning(change.base, words(piece)[:1])
        paths = [path for path in paths if role_of(path, set()) != "test"][:MAX_NEIGHBOURS]
        texts = map(decode, change.read(change.base, paths).values())
        return any(gives(text, piece, wholes) for text in texts)


def _numbers(values: set[Value]) -> list[float]:
    return [value for value in values if not isinstance(value, str)]


def _text(value: Value) -> str:
    return value if isinstance(value, str) else brief(value)
