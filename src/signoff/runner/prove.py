"""The judge's part of a round."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from signoff.agents.base import Reply
from signoff.agents.report import Report, parse_report, summary_of
from signoff.code.secrets import ScannerDown
from signoff.git.merge import MARKS
from signoff.jobs.evidence import details_of
from signoff.jobs.losses import dropped_edits, filter_doubts, filters_of
from signoff.jobs.record import Result
from signoff.proof.change.files import Change, load_change
from signoff.proof.evidence.ignored import IgnoredFiles
from signoff.proof.evidence.leaks import leaks_in_change, leaks_in_report
from signoff.proof.execution.suite import red_base
from signoff.proof.judge import JudgeSettings, gather
from signoff.proof.verdict import Evidence, Reason, decide, rule_for
from signoff.runner.round import Bench
from signoff.store import jobs
from signoff.text import printable

MAX_REASONS = 50
NO_REPORT = Reason(
    "no-report",
    "The agent did not end with its report, so it may have stopped halfway. Read its last words, "
    "or resume the job.",
)


def prove(bench: Bench, snapshot: str, reply: Reply) -> Result:
    """Judge what an agent has just left."""
    # Hidden first, since cutting a field short could leave most of a secret unrecognised.
    said = bench.scanner.redact(reply.text)
    report = parse_report(said)
    evidence = Evidence(unfinished=list(_unfinished(reply, report)))
    if not evidence.unfinished and not (report and report.status):
        evidence.objections.append(NO_REPORT)
    if report and report.not_done:
        message = f"The agent says that this is not done: {report.not_done}"
        evidence.objections.append(Reason("work-left", message))
    result = _judge(bench, snapshot, evidence, reply.text)
    return replace(
        result,
        report=report,
        summary=summary_of(said, bench.spec.budget.summary_words),
        false_claim=bool(report and report.tests == "pass" and evidence.failures),
    )


def prove_tree(bench: Bench, snapshot: str, doubts: Iterable[Reason] = ()) -> Result:
    """Judge a tree that no agent has just worked on, with any objections known beforehand."""
    return _judge(bench, snapshot, Evidence(objections=list(doubts)), "")


def prove_merged(bench: Bench, snapshot: str, alone: Result) -> Result:
    """Judge work again after a merge. What its agent said, or did not say, still stands."""
    doubts = [reason for reason in alone.reasons if rule_for(reason).outlasts_merge]
    return replace(prove_tree(bench, snapshot, doubts), report=alone.report, summary=alone.summary)


def ignored_files(bench: Bench) -> IgnoredFiles:
    return IgnoredFiles(
        bench.executor, bench.spec.repo, bench.vault, bench.spec.head, bench.home.state
    )


def _judge(bench: Bench, snapshot: str, evidence: Evidence, said: str) -> Result:
    spec = bench.spec
    bench.announce("prove", "Scanning for secrets")
    change = load_change(bench.vault, spec.base, snapshot, spec.checks.values())
    _find_conflicts(evidence, bench, change)
    if not change.files and not any(each.code == "conflict" for each in evidence.unfinished):
        evidence.unfinished.append(Reason("no-change", "Nothing was changed."))
    _scan(evidence, bench, change, said)
    if spec.mode != "check":  # a check commits nothing
        dropped = dropped_edits(bench.folder.dropped())
        evidence.objections += [each for each in dropped if each not in evidence.objections]
        evidence.objections += filter_doubts(filters_of(bench.vault, spec), change.snapshot)
    # An idle agent may well have finished, and the evidence tells the user whether to resume.
    if not evidence.secrets and all(each.code == "agent-idle" for each in evidence.unfinished):
        settings = JudgeSettings(spec.checks, spec.policy, spec.task, spec.expect)
        gather(evidence, bench.executor, change, settings, ignored_files(bench))
    verdict, reasons = decide(evidence)
    details = msgspec.json.encode(details_of(evidence, bench.scanner)).decode()
    with bench.store.transaction() as tx:
        jobs.save_evidence(tx, bench.lease, change.snapshot, details)
    if evidence.unfinished:
        unheard = evidence.failures + evidence.objections
    else:
        telling = (reason for reason in evidence.objections if rule_for(reason).explains_failure)
        unheard = [reason for reason in telling if reason not in reasons]
    result = replace(
        bench.known,
        verdict=verdict,
        reasons=_bounded(reasons),
        notes=_bounded(unheard + evidence.notes),
        witnesses=evidence.witnesses,
        tests_passed=evidence.tests_passed,
        snapshot=change.snapshot,
        changed_files=[file.path for file in change.files],
    )
    return bench.scanner.redact_record(result)


def _unfinished(reply: Reply, report: Report | None) -> Iterator[Reason]:
    if reply.failure:
        yield Reason(reply.failure.code, reply.failure.message)
    elif report and report.status in ("partial", "blocked"):
        said = report.not_done or report.note or "It gave no reason."
        yield Reason("agent-gave-up", f"The agent says that its work is {report.status}: {said}")


def _find_conflicts(evidence: Evidence, bench: Bench, change: Change) -> None:
    """What a merge could not join, and nobody has joined since."""
    conflicts = bench.spec.conflicts
    if bench.spec.mode == "check" and conflicts:
        message = "The base has changed this too. Merge the base into the work, or rebase it."
        evidence.unfinished += (Reason("conflict", message, path) for path in conflicts)
        return
    for file in change.files:
        if MARKS.search(file.new_bytes) and not MARKS.search(file.old_bytes):
            message = "The marks of a conflict are still here."
            evidence.unfinished.append(Reason("conflict", message, file.path))
    entries = change.entries(change.snapshot) if conflicts else {}
    contents = {printable(path): entry.id for path, entry in entries.items()}
    for path, one_sided in conflicts.items():
        if contents.get(path) in one_sided:
            message = "Other work changed this file too, and only one side's version is kept."
            evidence.objections.append(Reason("side-dropped", message, path))


def _scan(evidence: Evidence, bench: Bench, change: Change, said: str) -> None:
    try:
        evidence.secrets += leaks_in_change(change, bench.scanner)
        evidence.secrets += leaks_in_report(said, bench.scanner)
        evidence.scanned = True
    except ScannerDown as error:
        bench.log.heading(error.message)


def warn_of_red_base(bench: Bench) -> None:
    """Run the base before the agent starts. The judge needs that run anyway."""
    checks = list(bench.spec.checks.values())
    base, ignored, warnings = bench.vault.tree(bench.spec.base), ignored_files(bench), []
    for check in checks:
        if check.paths and len(checks) > 1:
            continue  # the work may never touch it
        run = bench.executor.baseline(check, base)
        need = ignored.needed_by(check, run)
        warnings.append(need.reason.message if need else red_base(check, run))
    bench.learn(warnings=tuple(bench.scanner.redact(text) for text in warnings if text))
    bench.log.write("".join(f"{warning}\n" for warning in bench.known.warnings))


def _bounded(reasons: list[Reason]) -> list[Reason]:
    """Past the limit, one of each kind."""
    kept, rest = reasons[:MAX_REASONS], reasons[MAX_REASONS:]
    for code in dict.fromkeys(reason.code for reason in rest):
        first, *others = (reason for reason in rest if reason.code == code)
        unlisted = f" Not listed: {len(others)} more of this kind." if others else ""
        kept.append(replace(first, message=first.message + unlisted))
    return kept
