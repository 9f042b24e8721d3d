"""Do the tests show the change: by failing without it, and by noticing each function of it?"""

from collections.abc import Iterator

from msgspec.structs import replace

from signoff.config.project import Expect, Policy
from signoff.proof.change.parts import Part, changed_functions, knocked_out
from signoff.proof.evidence import witness
from signoff.proof.evidence.changed_lines import LineEvidence
from signoff.proof.evidence.knockout import Knockouts, untried
from signoff.proof.evidence.witness import Focus, OutsideTests, Sighting
from signoff.proof.execution.variants import Variants
from signoff.proof.verdict import Evidence, Reason


def demonstrate(
    evidence: Evidence,
    variants: Variants,
    focus: Focus,
    sighting: Sighting,
    outside: list[OutsideTests],
    lines: LineEvidence,
    route: Expect | None,
    policy: Policy,
) -> Iterator[Reason]:
    """Find the witnesses and knock out the changed functions. Both go into `evidence`.

    `sighting` is how the tests in `focus` went on the old code.
    """
    if route == "tests" and not focus.tests and not witness.wider_focus(variants).tests:
        evidence.needs_witness = True  # tests were expected, and none that passes is new
    evidence.fail_without = sighting.witnesses | sighting.suspects
    if route is not None:  # nothing needs a witness, and only a refactor needs knock-outs
        outside = [replace(tests, sighting=Sighting()) for tests in outside]
    is_seen = evidence.fail_without or any(tests.shown(tests.fail_on_base) for tests in outside)
    if is_seen or route == "refactor":
        yield from _knock_out(evidence, variants, focus, outside, lines, sighting, policy)
    elif evidence.needs_witness:
        evidence.functions += map(untried, _parts(variants))
    _excuse_crash_tests(evidence, variants, sighting.witnesses)
    if sighting.timed_out:
        message = "The tests did not finish on the old code, and a time-out witnesses nothing."
        evidence.why_unwitnessed = message
        yield Reason("witness-timed-out", message)


def _knock_out(
    evidence: Evidence,
    variants: Variants,
    focus: Focus,
    outside: list[OutsideTests],
    lines: LineEvidence,
    sighting: Sighting,
    policy: Policy,
) -> Iterator[Reason]:
    """Find the changed functions that no test notices, and so decide which tests are witnesses."""
    parts = _parts(variants)
    knockouts = Knockouts(variants, parts, policy.max_knockouts, lines)
    knockouts.run(focus)
    knockouts.confirm(focus, sighting.suspects)
    found = sighting.witnesses | _confirmed(variants, focus, parts, knockouts, sighting)
    evidence.witnesses = [test.id for test in focus.tests if test.id in found]
    for tests in outside:
        knockouts.run_outside(tests)
        names = tests.shown(_outside_witnesses(tests, parts))
        evidence.witnesses += [name for name in names if name not in evidence.witnesses]
    yield from knockouts.objections()
    yield from knockouts.notes()
    evidence.functions += knockouts.coverage(set(evidence.witnesses))
    if sighting.suspects and not found:
        evidence.why_unwitnessed = _why_unconfirmed(sighting, knockouts)


def _outside_witnesses(tests: OutsideTests, parts: list[Part]) -> set[str]:
    """As `_confirmed` does for the author's tests, but with all new functions in one run."""
    sighting, variants, focus = tests.sighting, tests.variants, tests.focus
    if tests.shown(sighting.witnesses) or not tests.shown(sighting.suspects):
        return sighting.witnesses
    failing: set[str] | None = None
    new = [part for part in parts if part.old is None]
    if new:
        tree = variants.variant(knocked_out(new))
        failing = focus.failing_in(variants.run("Knocking out the new code", tree, focus.selection))
    return sighting.suspects & (
        failing or witness.confirm_by_undoing(variants, focus, parts) or set()
    )


def _why_unconfirmed(sighting: Sighting, knockouts: Knockouts) -> str:
    start = f"{min(sighting.suspects)} fails on the old code, but only for want of a new name."
    for part in knockouts.parts:
        if part in knockouts.unclear:
            return (
                f"{start} With `{part.function.title}` knocked out, the tests did not load or "
                "finish, so it is not known whether they check what it does."
            )
    return f"{start} It passes when the new code does nothing, so assert on what that code does."


def _parts(variants: Variants) -> list[Part]:
    tests = {(t.path, t.name) for t in variants.all_tests if t.name.startswith("test")}
    return changed_functions(variants.change, tests)


def _confirmed(
    variants: Variants, focus: Focus, parts: list[Part], knockouts: Knockouts, sighting: Sighting
) -> set[str]:
    """The suspects that depend on what the change does, and not just on a name that it adds."""
    confirmed = sighting.suspects & knockouts.noticing(new=True)
    if confirmed or sighting.witnesses or not sighting.suspects:
        return confirmed
    failing = witness.confirm_by_undoing(variants, focus, parts)
    return sighting.suspects & (knockouts.noticing(new=False) if failing is None else failing)


def _excuse_crash_tests(evidence: Evidence, variants: Variants, witnesses: set[str]) -> None:
    """A test with no assertion does show something if the old code crashes under it."""
    places = set()
    for test in (variants.after.tests[each] for each in witnesses):
        if edit := variants.edits.get(test.path or ""):
            places |= {(test.path, each.line) for each in edit.new.get(test.name, [])}
    evidence.objections = [
        reason
        for reason in evidence.objections
        if reason.code != "asserts-nothing" or (reason.path, reason.line) not in places
    ]
