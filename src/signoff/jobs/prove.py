"""The judge's part of a round."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from signoff.agents.base import Reply
from signoff.agents.report import Report, parse_report
from signoff.code.secrets import ScannerDown
from signoff.git.checkout import Checkout
from signoff.jobs.bench import Bench
from signoff.jobs.record import Result, encode
from signoff.proof.change import Change, load_change
from signoff.proof.judge import Terms, gather
from signoff.proof.lab import Lab
from signoff.proof.leaks import leaks_in_change, leaks_in_report
from signoff.proof.suite import red_base
from signoff.proof.verdict import Evidence, Reason, decide
from signoff.store import jobs

MAX_REASONS = 50


def prove(bench: Bench, lab: Lab, snapshot: str, reply: Reply) -> Result:
    spec = bench.spec
    bench.announce("prove", "Scanning for secrets")
    change = load_change(bench.vault, spec.base, snapshot, spec.checks.values())
    # Hidden first, since cutting a field short could leave most of a secret unrecognised.
    report = parse_report(bench.scanner.redact(reply.text))
    evidence = Evidence(unfinished=list(_unfinished(change, reply, report)))
    _scan(evidence, bench, change, reply)
    if report and report.not_done:
        message = f"The agent says that this is not done: {report.not_done}"
        evidence.objections.append(Reason("work-left", message))
    if not (evidence.secrets or evidence.unfinished):
        gather(evidence, lab, change, Terms(spec.checks, spec.policy, spec.task, spec.expect))
    verdict, reasons = decide(evidence)
    return Result(
        verdict,
        _bounded(reasons),
        _bounded(evidence.notes),
        evidence.witnesses,
        change.snapshot,
        [file.path for file in change.files],
        report,
        false_claim=bool(report and report.tests == "pass" and evidence.failures),
    )


def _unfinished(change: Change, reply: Reply, report: Report | None) -> Iterator[Reason]:
    if reply.failure:
        yield Reason(reply.failure.code, reply.failure.message)
    elif report and report.status in ("partial", "blocked"):
        said = report.not_done or report.note or "It gave no reason."
        yield Reason("agent-gave-up", f"The agent says that its work is {report.status}: {said}")
    if not change.files:
        yield Reason("no-change", "Nothing was changed.")


def _scan(evidence: Evidence, bench: Bench, change: Change, reply: Reply) -> None:
    try:
        evidence.secrets += leaks_in_change(change, bench.scanner)
        evidence.secrets += leaks_in_report(reply.text, bench.scanner)
        evidence.scanned = True
    except ScannerDown as error:
        bench.log.heading(error.message)


def warn_of_red_base(bench: Bench, lab: Lab) -> tuple[str, ...]:
    """Run the base before the agent starts. The judge needs that run anyway."""
    checks = [check for check in bench.spec.checks.values() if not check.paths]
    base = bench.vault.tree(bench.spec.base)
    found = (red_base(check, lab.baseline(check, base)) for check in checks)
    warnings = tuple(map(bench.scanner.redact, filter(None, found)))
    if warnings:
        bench.log.write("".join(f"{warning}\n" for warning in warnings))
        with bench.store.transaction() as tx:
            jobs.save_result(tx, bench.lease, encode(Result(warnings=warnings)))
    return warnings


def open_lab(bench: Bench) -> Lab:
    checkout = Checkout(bench.vault, bench.folder.scratch / "checkout")
    slots, announce = bench.home.state / "slots", partial(bench.announce, "prove")
    bench.folder.scratch.mkdir(exist_ok=True)
    return Lab(checkout, bench.sandbox, bench.box, slots, bench.log.write, announce)


def _bounded(reasons: list[Reason]) -> list[Reason]:
    if len(reasons) <= MAX_REASONS:
        return reasons
    rest = f"There are {len(reasons) - MAX_REASONS} more. See the log."
    return [
        *reasons[:MAX_REASONS],
        replace(reasons[MAX_REASONS], message=rest, path=None, line=None),
    ]
