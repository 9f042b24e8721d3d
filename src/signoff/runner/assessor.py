"""Having the examiner or the reviewer do one piece of work, within the job's limits."""

import time

from msgspec.structs import replace

from signoff.agents.assessors import Commission, ending
from signoff.agents.base import Failure, Progress, Reply
from signoff.agents.budget import budget_for
from signoff.agents.drivers import context_window
from signoff.agents.report import parse_report
from signoff.errors import SignoffError
from signoff.git.checkout import Checkout
from signoff.git.snapshot import ignore_rules
from signoff.jobs.asked import messages_in
from signoff.jobs.record import AgentUse, Part
from signoff.jobs.spec import Assessor
from signoff.relay.usage import Usage, total, total_by_model
from signoff.runner.handover import hand_over, is_at_limit
from signoff.runner.purse import EXAMINERS_SHARE
from signoff.runner.round import Round
from signoff.runner.session import AgentSession
from signoff.runner.supervise import Edits

FATAL = ("stale-lease", "store-unavailable")  # these end the round, and not only the assessor


class AssessorAssignment:
    """An `Assignment`. It is used once, and has a session and a conversation of its own."""

    may_rest = False
    repeats_itself = False

    def __init__(self, round_: Round, part: Part, assessor: Assessor, *, only_reads: bool) -> None:
        self.only_reads = only_reads
        self._round = round_
        self._part = part
        self._prompt = self._lines = ""
        self._appoint(assessor)

    def _appoint(self, assessor: Assessor) -> None:
        round_ = self._round
        self.config = assessor.config_in(round_.machine.config)
        self.max_usd = round_.purse.for_assessor(self._part, self.config)
        self._assessor = assessor
        uses = {(use.part, use.agent): use for use in round_.recorder.known.assessors}
        unused = AgentUse(self._part, assessor.agent)
        self._before = uses.get((self._part, assessor.agent), unused)  # in this round
        self._usage = Usage()

    def commission(self) -> Commission:
        spec = self._round.spec
        return Commission(
            task=spec.task,
            accept=spec.accept,
            messages=messages_in(self._round.recorder.rounds()),
            facts=spec.facts,
            commands=spec.commands,
            is_refactor=spec.expect == "refactor",
            budget=budget_for(context_window(self.config), None),
            persona=self._assessor.persona,
            background=spec.background.for_assessors(),
        )

    def carry_out(self, checkout: Checkout, prompt: str, lines: str) -> Reply:
        """Give the agent the prompt. `lines` says what it must write above its report."""
        self._prompt, self._lines = prompt, lines
        reply = self._run(checkout)
        while is_at_limit(reply) and hand_over(self._round, self._part, reply):
            self._appoint_fallback()
            reply = self._run(checkout)
        return reply

    def _appoint_fallback(self) -> None:
        """An examiner's fallback leaves most of the job's dollars to an author that needs them."""
        round_, spec = self._round, self._round.spec
        assessor = spec.examiner if self._part == "examiner" else spec.reviewer
        assert assessor
        self._appoint(assessor)
        is_before_author = (
            spec.agent and self._part == "examiner" and not round_.author.first_prompted_at
        )
        shared = round_.purse.for_assessor(self._part, replace(self.config, max_usd=None))
        if self.max_usd and shared is not None and (round_.works_in_pair or is_before_author):
            self.max_usd = min(self.max_usd, shared * EXAMINERS_SHARE)
        if round_.works_in_pair:
            uses = (use for use in round_.recorder.known.assessors if use.part != "author")
            round_.purse.reserved = sum(use.charge for use in uses) + (self.max_usd or 0)

    def _run(self, checkout: Checkout) -> Reply:
        round_ = self._round
        rules = round_.folder.scratch / f"{self._part}-ignored"
        rules.write_bytes(ignore_rules(round_.spec.repo, round_.environment.dependencies))
        self._session = AgentSession(
            name=self._assessor.agent,
            checkout=checkout,
            ignore_rules=rules,
            scratch=round_.folder.scratch / self._part,
            timeout=round_.seconds_allowed(self._part),
            recorder=round_.recorder,
            part=self._part,
        )
        started = time.monotonic()
        try:
            return self._session.run(self, round_.environment)
        except SignoffError as error:
            if error.code in FATAL:
                raise
            return Reply("", Failure(error.code, error.message))
        finally:
            before = round_.assessors_seconds.get(self._part, 0)
            round_.assessors_seconds[self._part] = before + time.monotonic() - started

    def dollars_left(self) -> float | None:
        if self.max_usd is None:
            return None
        return max(0, self.max_usd - (self._usage.cost_usd or 0))

    def brief(self, *, is_retry: bool, is_warm: bool) -> str:
        return self._prompt

    def status(self, text: str) -> str | None:
        report = parse_report(text)
        return report.status if report else None

    def report_request(self, changed_files: list[str]) -> str:
        stop = "Stop working, and use no more tools. Say `done` only if your part is done."
        return f"{stop}\n\n{ending(self._lines)}\n"

    def save_progress(self, progress: Progress, edits: Edits) -> None:
        """An agent whose cost is unknown is charged all that it was allowed."""
        usage = self._usage = self._session.usage
        is_uncounted = usage.cost_usd is None and usage != Usage()
        charge = (self.max_usd if is_uncounted else usage.cost_usd) or 0
        use = replace(
            self._before,
            model=progress.model or self._before.model,
            usage=total([self._before.usage, usage]),
            charge=self._before.charge + charge,
            models=total_by_model([self._before.models, self._session.models]),
        )
        self._round.recorder.save_use(use)

    def share_progress(self, edits: Edits) -> None:
        if self._round.is_closing:
            raise SignoffError("interrupted", "The round has ended.")
        self._round.recorder.share_log()


def why_unfinished(part: Part, reply: Reply) -> str | None:
    """A sentence on why the assessor's work cannot be taken as whole, if that is so."""
    if reply.failure:
        return f"The {part} did not finish. {reply.failure.message}"
    report = parse_report(reply.text)
    if not (report and report.status):
        return f"The {part} did not end with its report."
    if report.status != "done":
        said = report.not_done or report.note or "It gave no reason."
        return f"The {part} says that its work is {report.status}: {said}"
    return None
