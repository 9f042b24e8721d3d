"""The work step of a round: the job's own agent, its author, does the task."""

import time
from contextlib import suppress

from msgspec.structs import replace

from signoff.agents.base import Progress, Reply
from signoff.agents.brief import Brief, guide_in, report_request
from signoff.agents.report import parse_report
from signoff.errors import Unavailable
from signoff.git.run import GitError
from signoff.git.snapshot import ignore_rules
from signoff.jobs.record import Result, result_of
from signoff.runner.handover import hand_over, is_at_limit
from signoff.runner.live import live_snapshot
from signoff.runner.reading import has_answer
from signoff.runner.round import Round
from signoff.runner.supervise import LOOKING_SHARE, Edits
from signoff.store.jobs import RoundRow

SHARE_SECONDS = 5
SHOWN_FILES = 200


def work(round_: Round, *, carries_on: bool = False) -> Reply:
    """Run the author in the job's checkout. Its sandbox has ended, or rests, when this returns."""
    recorder = round_.recorder
    recorder.announce("prepare", "Preparing the checkout")
    rounds = recorder.rounds()
    _prepare_checkout(round_, rounds)
    reply = _run_author(round_, rounds, carries_on)
    if reply.failure and reply.failure.unpriced:
        # A round that its limit ended is charged the whole limit, but this one did not spend it.
        recorder.save(max_usd=round_.author.usage.cost_usd or 0)
    return reply


def has_more_to_spend(round_: Round, reply: Reply) -> bool:
    """Whether the author ran out of money that was set aside for the examiner, and is now free."""
    failure = reply.failure
    if not failure or failure.code != "over-budget" or failure.unpriced:
        return False
    allowed = round_.purse.for_author(round_.author_config)
    had, spent = round_.recorder.known.max_usd, round_.author.usage.cost_usd
    if allowed is None or had is None or spent is None:
        return False
    return allowed > max(had, spent) and round_.author.has_time


def take_snapshot(round_: Round) -> str:
    """Keep the author's edits as the round's work, and return their tree."""
    round_.author.freeze()
    round_.recorder.announce("prove", "Taking a snapshot")
    snapshot = _live_snapshot(round_) if round_.author.conversation else None
    if not snapshot:
        round_.author.end_conversation()
        snapshot = round_.folder.snapshot()
    round_.keep(snapshot)
    return snapshot


def _run_author(round_: Round, rounds: list[RoundRow], carries_on: bool) -> Reply:
    """If the author is at its vendor's usage limit, its fallback carries on from its edits."""
    while True:
        round_.recorder.save(deadline=time.time() + round_.author.time_left)
        assignment = AuthorAssignment(round_, rounds, carries_on)
        try:
            reply = round_.author.run(assignment, round_.environment)
        except Unavailable as error:
            if error.code == "agent-paused" and hand_over(round_, "author"):
                continue
            raise
        round_.recorder.save(deadline=None)
        if not (is_at_limit(reply) and hand_over(round_, "author", reply)):
            return reply
        carries_on = True


def _prepare_checkout(round_: Round, rounds: list[RoundRow]) -> None:
    """If the author has no checkout, make one of the latest snapshot, or else of the base."""
    checkout = round_.author.checkout
    if checkout.folder.exists():
        return
    rules = ignore_rules(round_.spec.repo, round_.environment.dependencies)
    round_.folder.ignore_rules.write_bytes(rules)
    snapshots = (result_of(row).snapshot for row in reversed(rounds))
    checkout.create(next(filter(None, snapshots), round_.spec.base))


def _live_snapshot(round_: Round) -> str | None:
    return live_snapshot(round_.folder, round_.machine.sandbox, round_.environment.box)


def _with_findings(brief: Brief, last: Result) -> Brief:
    """Add what was wrong with the last round. Of the exam, only the chosen few tests are told."""
    told = [reason for reason in last.reasons if reason.code != "examiner-disagrees"]
    has_failed_exam = bool(last.shown_tests) or len(told) < len(last.reasons)
    return replace(
        brief,
        earlier=tuple(f"{reason.place} {reason.message}".strip() for reason in told),
        failed_exam=tuple(last.shown_tests.values()) if has_failed_exam else None,
    )


class AuthorAssignment:
    """The job's task, as an `Assignment` for one round."""

    def __init__(self, round_: Round, rounds: list[RoundRow], carries_on: bool) -> None:
        self.config = round_.author_config
        self.only_reads = self.repeats_itself = round_.spec.only_reads
        # A job that any worker can carry on may not come back to this runner.
        self.may_rest = bool(round_.spec.lane) and not round_.site.keeps_work_in_store
        self._round = round_
        self._rounds = rounds
        self._carries_on = carries_on  # it has already worked in this round
        self._shared_edits: Edits = {}
        self._next_share = 0.0

    def dollars_left(self) -> float | None:
        allowed = self._round.purse.for_author(self.config)
        if allowed is None:
            return None
        self._round.recorder.save(max_usd=allowed)
        return max(0, allowed - (self._round.author.usage.cost_usd or 0))

    def brief(self, *, is_retry: bool, is_warm: bool) -> str:
        brief = self._round.spec.brief
        if len(self._rounds) > 1:
            brief = _with_findings(brief, result_of(self._rounds[-2]))
        elif is_retry or self._carries_on:
            brief = replace(brief, earlier=())
        if is_warm:
            return replace(brief, message=self._rounds[-1].message).continued()
        brief = replace(
            brief,
            guide=guide_in(self._round.environment.start.text),
            message="\n\n".join(row.message for row in self._rounds if row.message),
            warnings=self._round.recorder.known.warnings,
            network=self._round.environment.network,
        )
        return brief.fitted(self._round.spec.background)

    def status(self, text: str) -> str | None:
        if self.only_reads:  # never "done": what it had found when it was stopped may be a part
            return "partial" if has_answer(self._round.spec.brief.mode, text) else None
        report = parse_report(text)
        return report.status if report else None

    def report_request(self, changed_files: list[str]) -> str:
        return report_request(self._round.spec.brief.mode, changed_files)

    def save_progress(self, progress: Progress, edits: Edits) -> None:
        self._round.recorder.save(
            usage=self._round.author.usage,
            models=self._round.author.models,
            model=progress.model,
            reasoning=progress.reasoning,
            last_tool=progress.last_tool,
            changed_files=list(edits)[:SHOWN_FILES],
        )

    def share_progress(self, edits: Edits) -> None:
        """Put the log and the edits in the store, so that another worker could go on from here."""
        if not self._round.site.keeps_work_in_store:
            return
        started = time.monotonic()
        self._round.recorder.share_log()
        if edits == self._shared_edits or started < self._next_share:
            return
        with suppress(GitError):  # the agent is writing as we read
            snapshot = _live_snapshot(self._round)
            if snapshot:
                self._round.keep(snapshot)
                self._shared_edits = edits
        now = time.monotonic()
        self._next_share = now + max(SHARE_SECONDS, (now - started) * LOOKING_SHARE)
