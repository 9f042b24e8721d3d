"""One agent at work on a job, with its own checkout, conversation, usage and deadline."""

import time
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from signoff.admission.pauses import note_failure, require_unpaused
from signoff.agents.base import Agent, Progress, Reply, Workplace
from signoff.agents.report import has_full_report
from signoff.agents.sharing import shared_files
from signoff.agents.variables import passed_variables
from signoff.config.user import AgentConfig
from signoff.git.checkout import Checkout
from signoff.jobs.record import Part
from signoff.relay.usage import ByModel, Usage, total, total_by_model
from signoff.runner.conversation import Conversation
from signoff.runner.environment import Environment
from signoff.runner.recorder import Recorder
from signoff.runner.supervise import Edits, Supervisor
from signoff.sandbox.toolchain import configured_mounts

REPORT_SHARE = 0.12  # of the time-out, which is kept back to ask a stopped agent for its report
RETRY_SECONDS = (2, 10)
STOPPED = ("agent-timed-out", "agent-idle")


class Assignment(Protocol):
    """What an agent is to do in a job. It also decides what the job records of that work."""

    config: AgentConfig
    only_reads: bool
    repeats_itself: bool  # whether an answer that is asked for again replaces the first
    may_rest: bool  # whether the conversation may be kept for another round

    def dollars_left(self) -> float | None:
        """What the agent may still spend, or None for no limit. It may grow as the agent works."""

    def brief(self, *, is_retry: bool, is_warm: bool) -> str:
        """The prompt. A warm agent remembers the earlier ones."""

    def status(self, text: str) -> str | None:
        """How far the agent says that it got, or None if its words hold no report."""

    def report_request(self, changed_files: list[str]) -> str:
        """The prompt for an agent that has given no report."""

    def save_progress(self, progress: Progress, edits: Edits) -> None:
        """Called about once a second, and at the end. The session's `usage` is up to date."""

    def share_progress(self, edits: Edits) -> None:
        """Called about once a second, while the agent's sandbox is alive."""


class AgentSession:
    """A job has one for its author, and one for each piece of an assessor's work."""

    def __init__(
        self,
        name: str,
        checkout: Checkout,
        ignore_rules: Path,
        scratch: Path,
        timeout: float,
        recorder: Recorder,
        part: Part = "author",
    ) -> None:
        self.name = name
        self.checkout = checkout
        self.conversation: Conversation | None = None  # only while it rests between rounds
        self.usage = Usage()  # in the current round
        self.models: ByModel = {}
        self.time_left = timeout  # in seconds, over all the rounds of this runner
        self.first_prompted_at: float | None = None
        self._ignore_rules = ignore_rules
        self._scratch = scratch
        self._recorder = recorder
        self._report_seconds = timeout * REPORT_SHARE
        self._deadline = 0.0
        self._working: Conversation | None = None
        self._part = part
        self._log = recorder.log.write if part == "author" else recorder.log.labelled(part)

    @property
    def _title(self) -> str:
        return f"The {'agent' if self._part == 'author' else self._part} {self.name}"

    @property
    def has_time(self) -> bool:
        """Whether enough is left for more than a report."""
        return self.time_left > self._report_seconds

    def run(self, assignment: Assignment, environment: Environment) -> Reply:
        """Have the agent do the assignment. Its sandbox has ended, or rests, when this returns.

        After a failure that may pass, such as an overloaded model, the agent is started again.
        """
        recorder = self._recorder
        self._deadline = time.monotonic() + self.time_left
        reply = self._converse(assignment, environment, is_retry=False)
        for pause in RETRY_SECONDS:
            if reply.failure and reply.failure.transient and self._until_deadline() > 2 * pause:
                self._log(f"{reply.failure.message}\n")
                recorder.announce("work", f"Trying again in {pause}s")
                time.sleep(pause)
                reply = self._converse(assignment, environment, is_retry=True)
        self.time_left = self._until_deadline()
        if reply.failure:
            failure = recorder.redactor.redact_record(reply.failure)
            with recorder.store.transaction() as tx:
                note_failure(tx, self.name, assignment.config, failure)
        return reply

    def forget_usage(self) -> None:
        self.usage, self.models = Usage(), {}

    def freeze(self) -> None:
        """Stop a resting conversation from running. Call it when no other agent is at work."""
        if self.conversation:
            self.conversation.freeze()

    def end_conversation(self) -> None:
        conversation = self.conversation
        self.conversation = None
        if conversation:
            conversation.close()

    def _until_deadline(self) -> float:
        return self._deadline - time.monotonic()

    def _converse(
        self, assignment: Assignment, environment: Environment, *, is_retry: bool
    ) -> Reply:
        """Start or wake the agent, give it the brief, and get its report."""
        with self._recorder.store.reading() as tx:
            require_unpaused(tx, self.name, assignment.config)
        config = replace(assignment.config, max_usd=assignment.dollars_left())
        supervisor = self._supervisor(assignment)
        woken = self._wake(config, supervisor)
        conversation = woken or self._start(config, supervisor, environment, assignment.only_reads)
        self._working = conversation
        if self._part != "author":
            conversation.keep_margin()
        may_rest = False
        try:
            agent = conversation.agent
            seconds = self._until_deadline()
            if agent.remembers:  # only then can it be asked for its report afterwards
                seconds *= 1 - REPORT_SHARE
            brief = assignment.brief(is_retry=is_retry, is_warm=bool(woken))
            self.first_prompted_at = self.first_prompted_at or time.monotonic()
            reply = agent.ask(brief, seconds)
            if reply.failure and self._part == "author" and _failed_only_to_exit(reply):
                return Reply(reply.text, bad_exit=f"After its full report: {reply.failure.message}")
            if woken and reply.failure and reply.failure.code == "agent-failed":
                # It may have died while it rested, so a fresh start is worth a try.
                return replace(reply, failure=replace(reply.failure, transient=True))
            with_report = self._with_report(assignment, agent, supervisor, reply)
            may_rest = assignment.may_rest and not reply.failure
            return with_report
        finally:
            self._working = None
            if may_rest and conversation.rest():
                self.conversation = conversation
            else:
                conversation.close()
            supervisor.save()

    def _supervisor(self, assignment: Assignment) -> Supervisor:
        used_before, models_before = self.usage, self.models  # by earlier tries in this round

        def save(progress: Progress, edits: Edits) -> None:
            self.usage = total([used_before, progress.usage])
            self.models = total_by_model([models_before, progress.models])
            assignment.save_progress(progress, edits)
            left = assignment.dollars_left() if self._working else None
            if self._working and left:
                self._working.allow(left + (progress.usage.cost_usd or 0))

        idle_seconds = assignment.config.idle_timeout
        share = assignment.share_progress
        return Supervisor(self.checkout, self._ignore_rules, idle_seconds, save, share)

    def _wake(self, config: AgentConfig, supervisor: Supervisor) -> Conversation | None:
        """The resting conversation, if its settings are the same and its files are still there."""
        resting = self.conversation
        if not (resting and resting.fits(config) and self._scratch.exists()):
            return None
        self._recorder.announce("work", f"{self._title} carries on")
        self.conversation = None
        place = replace(resting.place, log=self._log, supervise=supervisor)
        resting.wake(place, config.max_usd)
        return resting

    def _start(
        self, config: AgentConfig, supervisor: Supervisor, environment: Environment, read_only: bool
    ) -> Conversation:
        self.end_conversation()
        machine = environment.machine
        mounts = (*environment.box.mounts, *configured_mounts(config.mounts))
        env = passed_variables(machine.config, self.name) | environment.box.env
        box = replace(
            environment.box,
            checkout=self.checkout.tree,
            mounts=mounts,
            env=env,
            read_only=read_only,
        )
        self._recorder.announce("work", f"{self._title} is working")
        logins = machine.home.login(self.name)
        place = Workplace(machine.sandbox, box, self._log, supervisor, logins)
        if self._part == "author" and not read_only:
            place = environment.for_author(place)
        shared = shared_files(machine.home, config.share)
        self._log("".join(f"[{remark}]\n" for remark in shared.left_out))
        return Conversation(config, place, self._scratch, shared)

    def _with_report(
        self, assignment: Assignment, agent: Agent, supervisor: Supervisor, reply: Reply
    ) -> Reply:
        """Ask for the report if the reply lacks one.

        An agent that was stopped has not failed if it then says that it is done.
        """
        code = reply.failure.code if reply.failure else None
        if code not in (None, *STOPPED):
            return reply
        status = None if code == "agent-timed-out" else assignment.status(reply.text)
        if not status and agent.remembers:
            self._recorder.announce("work", "Asking for the report")
            changed_files = supervisor.look()
            supervisor.reset_idle_time()
            # Stopping the agent may have used up the time that was kept back for this.
            seconds = max(self._until_deadline(), self._report_seconds)
            answer = agent.ask(assignment.report_request(changed_files), seconds)
            status = assignment.status(answer.text)
            if status:
                said = [answer.text] if assignment.repeats_itself else [reply.text, answer.text]
                reply = replace(reply, text="\n\n".join(said))
        return replace(reply, failure=None) if status == "done" else reply


def _failed_only_to_exit(reply: Reply) -> bool:
    """Whether the agent had finished. Its work is then judged, since only the evidence counts."""
    return bool(reply.failure and reply.failure.is_bad_exit) and has_full_report(reply.text)
