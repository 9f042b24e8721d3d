"""The prove step of a round: handing a snapshot to the judge, and making a result of that."""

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
from signoff.proof.evidence.leaks import leaks_in_change, leaks_in_report
from signoff.proof.execution.suite import red_base
from signoff.proof.judge import JudgeSettings, gather
from signoff.proof.verdict import Evidence, Reason, decide, rule_for
from signoff.runner.round import Round
from signoff.store import jobs
from signoff.text import printable

MAX_REASONS = 50
NO_REPORT = Reason(
    "no-report",
    "The agent did not end with its report, so it may have stopped halfway. Read its last words, "
    "or resume the job.",
)


def prove(round_: Round, snapshot: str, reply: Reply) -> Result:
    """Judge what an agent has just left."""
    # Secrets are hidden before the report's fields are cut, since part of one is not recognised.
    said = round_.recorder.redactor.redact(reply.text)
    report = parse_report(said)
    evidence = Evidence(unfinished=list(_unfinished(reply, report)))
    if not evidence.unfinished and not (report and report.status):
        evidence.objections.append(NO_REPORT)
    if report and report.not_done:
        message = f"The agent says that this is not done: {report.not_done}"
        evidence.objections.append(Reason("work-left", message))
    result = _judge(round_, snapshot, evidence, reply.text)
    return replace(
        result,
        report=report,
        summary=summary_of(said, round_.spec.budget.summary_words),
        false_claim=bool(report and report.tests == "pass" and evidence.failures),
    )


def prove_tree(round_: Round, snapshot: str, doubts: Iterable[Reason] = ()) -> Result:
    """Judge a tree that no agent has just worked on, with any objections known beforehand."""
    return _judge(round_, snapshot, Evidence(objections=list(doubts)), "")


def prove_merged(round_: Round, snapshot: str, alone: Result) -> Result:
    """Judge work again after a merge. What its agent said, or did not say, still stands."""
    doubts = [reason for reason in alone.reasons if rule_for(reason).outlasts_merge]
    return replace(prove_tree(round_, snapshot, doubts), report=alone.report, summary=alone.summary)


def _judge(round_: Round, snapshot: str, evidence: Evidence, said: str) -> Result:
    """Add to the evidence that is known beforehand, and decide. `said` is scanned for secrets."""
    spec = round_.spec
    recorder = round_.recorder
    recorder.announce("prove", "Scanning for secrets")
    change = load_change(round_.vault, spec.base, snapshot, spec.checks.values())
    _find_conflicts(evidence, round_, change)
    if not change.files and not any(each.code == "conflict" for each in evidence.unfinished):
        evidence.unfinished.append(Reason("no-change", "Nothing was changed."))
    _scan(evidence, round_, change, said)
    if spec.mode != "check":  # a check commits nothing
        dropped = dropped_edits(round_.folder.dropped())
        evidence.objections += [each for each in dropped if each not in evidence.objections]
        evidence.objections += filter_doubts(filters_of(round_.vault, spec), change.snapshot)
    # An idle agent may well have finished, and the evidence tells the user whether to resume.
    if not evidence.secrets and all(each.code == "agent-idle" for each in evidence.unfinished):
        settings = JudgeSettings(spec.checks, spec.policy, spec.task, spec.expect)
        environment = round_.environment
        gather(evidence, environment.executor, change, settings, environment.ignored_files())
    verdict, reasons = decide(evidence)
    details = msgspec.json.encode(details_of(evidence, recorder.redactor)).decode()
    with round_.store.transaction() as tx:
        jobs.save_evidence(tx, recorder.lease, change.snapshot, details)
    result = replace(
        recorder.known,
        verdict=verdict,
        reasons=_bounded(reasons),
        notes=_bounded(_outranked(evidence, reasons) + evidence.notes),
        witnesses=evidence.witnesses,
        tests_passed=evidence.tests_passed,
        snapshot=change.snapshot,
        changed_files=[file.path for file in change.files],
    )
    return recorder.redactor.redact_record(result)


def _outranked(evidence: Evidence, reasons: list[Reason]) -> list[Reason]:
    """Findings that are not among the verdict's reasons, but are worth showing as notes."""
    if evidence.unfinished:
        return evidence.failures + evidence.objections
    telling = (reason for reason in evidence.objections if rule_for(reason).explains_failure)
    return [reason for reason in telling if reason not in reasons]


def _unfinished(reply: Reply, report: Report | None) -> Iterator[Reason]:
    if reply.failure:
        yield Reason(reply.failure.code, reply.failure.message)
    elif report and report.status in ("partial", "blocked"):
        said = report.not_done or report.note or "It gave no reason."
        yield Reason("agent-gave-up", f"The agent says that its work is {report.status}: {said}")


def _find_conflicts(evidence: Evidence, round_: Round, change: Change) -> None:
    """Add a reason for each conflict of a merge that nobody has settled since."""
    conflicts = round_.spec.conflicts
    if round_.spec.mode == "check" and conflicts:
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


def _scan(evidence: Evidence, round_: Round, change: Change, said: str) -> None:
    try:
        evidence.secrets += leaks_in_change(change, round_.recorder.redactor)
        evidence.secrets += leaks_in_report(said, round_.recorder.redactor)
        evidence.scanned = True
    except ScannerDown as error:
        round_.recorder.log.heading(error.message)


def warn_of_red_base(round_: Round) -> None:
    """Warn the agent and the user of checks that fail on the base.

    This costs nothing, since the judge needs the base's run anyway.
    """
    recorder = round_.recorder
    checks = list(round_.spec.checks.values())
    base = round_.vault.tree(round_.spec.base)
    ignored = round_.environment.ignored_files()
    warnings = []
    for check in checks:
        if check.paths and len(checks) > 1:
            continue  # the work may never touch it
        run = round_.environment.executor.baseline(check, base)
        need = ignored.needed_by(check, run)
        warnings.append(need.reason.message if need else red_base(check, run))
    recorder.save(warnings=tuple(recorder.redactor.redact(text) for text in warnings if text))
    recorder.log.write("".join(f"{warning}\n" for warning in recorder.known.warnings))


def _bounded(reasons: list[Reason]) -> list[Reason]:
    """The first MAX_REASONS, and after those one of each code, with a count of the others."""
    kept = reasons[:MAX_REASONS]
    rest = reasons[MAX_REASONS:]
    for code in dict.fromkeys(reason.code for reason in rest):
        first, *others = (reason for reason in rest if reason.code == code)
        unlisted = f" Not listed: {len(others)} more of this kind." if others else ""
        kept.append(replace(first, message=first.message + unlisted))
    return kept
