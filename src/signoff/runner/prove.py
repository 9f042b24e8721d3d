"""The prove step of a round: handing a snapshot to the judge, and making a result of that."""

from collections.abc import Iterable, Iterator
from typing import get_args

import msgspec
from msgspec.structs import replace

from signoff.agents.base import Reply
from signoff.agents.report import Report, claims_in, parse_report, question_in, summary_of
from signoff.code.secrets import ScannerDown
from signoff.git.merge import MARKS
from signoff.jobs.asked import all_asked, messages_in
from signoff.jobs.evidence import details_of
from signoff.jobs.losses import dropped_edits, filter_doubts, filters_of
from signoff.jobs.record import Result, result_of
from signoff.proof.asked.inquiry import Inquiry
from signoff.proof.asked.keeping import quoted
from signoff.proof.asked.records import Claims
from signoff.proof.asked.uncommitted import uncommitted_tests
from signoff.proof.change.files import Change, load_change
from signoff.proof.evidence.leaks import leaks_in_change, leaks_in_report
from signoff.proof.evidence.merged_tests import weakened_tests
from signoff.proof.execution.suite import red_base
from signoff.proof.judge import JudgeSettings, gather
from signoff.proof.policy import enforce
from signoff.proof.verdict import ACCEPTED, Checker, Evidence, Reason, decide, rule_for
from signoff.runner.examine import reconsider
from signoff.runner.review import review
from signoff.runner.round import Round
from signoff.store import jobs
from signoff.text import printable

MAX_REASONS = 50
SHOWN_TESTS = 3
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
    if reply.bad_exit:
        evidence.notes.append(Reason("bad-exit", reply.bad_exit))
    round_.recorder.save(claims=_earlier_claims(round_) | claims_in(said))
    result = _judge(round_, snapshot, evidence, reply.text)
    is_asking = report and report.status == "blocked" and not reply.failure
    return replace(
        result,
        report=report,
        question=question_in(said) if is_asking and result.verdict == "incomplete" else None,
        summary=summary_of(said, round_.spec.budget.summary_words),
        false_claim=bool(report and report.tests == "pass" and evidence.failures),
    )


def prove_tree(
    round_: Round, snapshot: str, doubts: Iterable[Reason] = (), *, was_reviewed: bool = False
) -> Result:
    """Judge a tree that no agent has just worked on, with what is known of it beforehand."""
    checked_by: set[Checker] = {"reviewer"} if was_reviewed else set()
    return _judge(round_, snapshot, Evidence(objections=list(doubts), checked_by=checked_by), "")


def prove_merged(round_: Round, snapshot: str, alone: Result) -> Result:
    """Judge work again after a merge. What its agents said, or did not say, still stands."""
    doubts = [reason for reason in alone.reasons if rule_for(reason).outlasts_merge]
    result = prove_tree(round_, snapshot, doubts, was_reviewed="reviewer" in alone.task_checked_by)
    return replace(result, report=alone.report, summary=alone.summary)


def _earlier_claims(round_: Round) -> Claims:
    """The tests that the author has named before. A later report need not repeat them."""
    results = (result_of(row) for row in reversed(round_.recorder.rounds()))
    return next((result.claims for result in results if result.claims), {})


def _judge(round_: Round, snapshot: str, evidence: Evidence, said: str) -> Result:
    """Add to the evidence that is known beforehand, and decide. `said` is scanned for secrets."""
    spec = round_.spec
    recorder = round_.recorder
    recorder.announce("prove", "Scanning for secrets")
    change = load_change(round_.vault, spec.base, snapshot, spec.checks.values())
    _find_conflicts(evidence, round_, change)
    if not change.files and spec.is_update and round_.may_run_author:
        message = "The target's version was kept everywhere, so none of the goal's work is left."
        evidence.objections.append(Reason("lost-in-merge", message))
    elif not change.files and not any(each.code == "conflict" for each in evidence.unfinished):
        evidence.unfinished.append(Reason("no-change", "Nothing was changed."))
    _scan(evidence, round_, change, said)
    if spec.is_update:
        evidence.add(weakened_tests(change, str(spec.since), str(spec.checks_tip)))
    if spec.mode != "check":  # a check commits nothing
        dropped = dropped_edits(round_.folder.dropped())
        evidence.objections += [each for each in dropped if each not in evidence.objections]
        evidence.objections += filter_doubts(filters_of(round_.vault, spec), change.snapshot)
    # An idle agent may well have finished, and the evidence tells the user whether to resume.
    inquiries = []
    if not evidence.secrets and all(each.code == "agent-idle" for each in evidence.unfinished):
        inquiries = _gather(round_, evidence, change)
        paths = [file.path for file in change.files]
        enforce(spec.policy, paths, evidence)
        if spec.reviewer and round_.has_own_assessors and _is_due_for_review(evidence):
            review(round_, spec.reviewer, change.snapshot, evidence)
            enforce(spec.policy, paths, evidence)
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
        criteria=evidence.criteria,
        lines=evidence.lines,
        task_checked_by=[each for each in get_args(Checker) if each in evidence.checked_by],
        uncommitted_tests=uncommitted_tests(evidence, inquiries),
        shown_tests=_shown_tests(round_, inquiries),
        tests_passed=evidence.tests_passed,
        snapshot=change.snapshot,
        changed_files=[file.path for file in change.files],
    )
    return recorder.redactor.redact_record(result)


def _gather(round_: Round, evidence: Evidence, change: Change) -> list[Inquiry]:
    """Run the judge, and let the examiner withdraw failed tests before they are weighed."""
    spec = round_.spec
    with round_.store.reading() as tx:
        asked = all_asked(tx, round_.recorder.lease.job, spec, round_.recorder.known)
    if round_.why_no_exam:
        asked = [replace(each, why_no_exam=round_.why_no_exam) for each in asked]
    task = "" if spec.checks_tip else spec.task  # the steps' own tasks are in `asked`
    settings = JudgeSettings(
        spec.checks, spec.policy, task, spec.expect, tuple(asked), spec.may_change
    )
    environment = round_.environment
    inquiries = gather(
        evidence, environment.executor, change, settings, environment.ignored_files()
    )
    for inquiry in inquiries:
        reconsider(round_, inquiry)
        inquiry.weigh(
            evidence, has_author=spec.mode != "check" or bool(spec.rechecks or spec.steps)
        )
    if spec.steps:  # a later step may have been meant to undo what an earlier one had to show
        evidence.objections += evidence.unmet
        evidence.unmet = []
    return inquiries


def _is_due_for_review(evidence: Evidence) -> bool:
    """Work that would be accepted is read, but not again after a merge."""
    has_failed = any(reason.code == "not-reviewed" for reason in evidence.objections)
    was_tried = has_failed or "reviewer" in evidence.checked_by
    return not was_tried and decide(evidence)[0] in ACCEPTED


def _shown_tests(round_: Round, inquiries: list[Inquiry]) -> dict[str, str]:
    """The failed tests that the author may see. Over all rounds, that is a few of each exam.

    An author that saw them all could fit its work to them, and the exam would show nothing.
    """
    seen: set[str] = set()
    for row in round_.recorder.rounds():
        seen = set() if messages_in([row]) else seen  # a message renews the exam
        seen.update(result_of(row).shown_tests)
    shown = {}
    for inquiry in inquiries:
        for test in inquiry.failed:
            if inquiry.asked.exam and (test.id in seen or len(seen) < SHOWN_TESTS):
                seen.add(test.id)
                shown[test.id] = quoted(inquiry.asked.exam, test)
    return shown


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
    found = (recorder.redactor.redact(text) for text in warnings if text)
    recorder.save(warnings=(*recorder.known.warnings, *found))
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
