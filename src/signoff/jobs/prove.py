"""The judge's part of a round."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from signoff.agents.base import Reply
from signoff.agents.report import Report, parse_report
from signoff.code.secrets import ScannerDown
from signoff.git.checkout import Checkout
from signoff.jobs.bench import Bench
from signoff.jobs.record import Result
from signoff.proof.change import Change, load_change
from signoff.proof.judge import gather
from signoff.proof.lab import Lab
from signoff.proof.leaks import leaks_in_change, leaks_in_report
from signoff.proof.verdict import Evidence, Reason, decide

MAX_REASONS = 50


def prove(bench: Bench, snapshot: str, reply: Reply) -> Result:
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
        _test(evidence, bench, change)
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


def _test(evidence: Evidence, bench: Bench, change: Change) -> None:
    bench.folder.scratch.mkdir(exist_ok=True)
    checkout = Checkout(bench.vault, bench.folder.scratch / "checkout")
    announce = partial(bench.announce, "prove")
    lab = Lab(checkout, bench.sandbox, bench.box, bench.log.write, announce)
    gather(evidence, lab, change, bench.spec.checks)
    checkout.release()


def _bounded(reasons: list[Reason]) -> list[Reason]:
    if len(reasons) <= MAX_REASONS:
        return reasons
    rest = f"There are {len(reasons) - MAX_REASONS} more. See the log."
    return [
        *reasons[:MAX_REASONS],
        replace(reasons[MAX_REASONS], message=rest, path=None, line=None),
    ]
