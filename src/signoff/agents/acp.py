"""One driver for every agent that speaks the Agent Client Protocol."""

import asyncio
import logging
import re
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import cast

import acp
from acp.schema import NewSessionResponse, TextContentBlock
from msgspec.structs import replace

from signoff.agents import relayed
from signoff.agents.base import Agent, Failure, Progress, Reply, Workplace, stopped
from signoff.agents.command import NOT_FOUND, NOT_SHOWN
from signoff.agents.pipes import Pipes
from signoff.agents.presets.base import Preset, find_upstream
from signoff.agents.reported import ReportedUsage
from signoff.agents.transcript import Transcript
from signoff.config.user import AgentConfig
from signoff.errors import SignoffError
from signoff.relay.server import open_relay
from signoff.sandbox.watchdog import POLL_SECONDS, Watchdog
from signoff.text import printable
from signoff.words import cut

GRACE_SECONDS = 2
Turn = asyncio.Task[str]  # gives the stop reason

# The SDK prints a traceback for each notification that it does not know.
logging.getLogger("acp").setLevel(logging.CRITICAL)


class AcpAgent:
    """A conversation with one running agent program.

    There is no background thread: `ask` runs the event loop in short steps on the caller's thread,
    and checks the limits between steps.
    """

    remembers = True

    def __init__(
        self, preset: Preset, config: AgentConfig, place: Workplace, stack: ExitStack
    ) -> None:
        self.preset = preset
        self.config = config
        self.place = place
        self.end = stack.close
        self.ended: Failure | None = None  # why the program was ended, once it has been
        self.session: str | None = None
        self.applied: dict[str, str] = {}  # the model and reasoning that the session reports
        self.reported = ReportedUsage(preset.counts_thoughts_apart)
        # Lines for the log. They are written between steps, because the SDK would swallow an error
        # such as a full disk if it were raised inside one of its callbacks.
        self.lines: list[str] = []
        self.relay = stack.enter_context(open_relay(find_upstream(preset, config)))
        box, argv = relayed.prepare(preset, config, place, self.relay)
        self.process = stack.enter_context(place.sandbox.spawn(box, argv))
        self.runner = stack.enter_context(asyncio.Runner())
        self.pipes = Pipes(self.process, self.lines.append)
        self.transcript = Transcript(self.lines.append, preset.shows_failure)
        self.runner.run(self._connect())
        stack.callback(lambda: self.runner.run(self.connection.close()))

    def ask(self, prompt: str, timeout: float) -> Reply:
        if self.ended:
            return Reply("", self.ended)
        self.transcript.begin_turn()
        self.relay.mainline.begin_turn()
        turn = self.runner.get_loop().create_task(self._turn(prompt))
        failure = self._follow(turn, Watchdog(self.process, self.place.box.limits, timeout))
        self.transcript.end_message()
        self._flush()
        reply = Reply(self.transcript.message, failure)
        if not turn.done() or self.process.poll() is not None:
            turn.cancel()
            self.ended = failure
            self.end()
        relayed.await_requests(self.relay, self.place)
        self.place.supervise(self.progress())
        return reply

    def progress(self) -> Progress:
        wire = relayed.progress(self.relay)
        if self.config.subscription:
            told = self.reported
            wire = Progress(usage=told.usage, models=told.by_model, model=told.main_model)
        return replace(
            wire,
            events=wire.events + self.pipes.bytes_read,
            tool_calls=self.transcript.tool_calls,
            last_tool=self.transcript.last_tool,
            **({} if self.relay.upstream.url else self.applied),
        )

    async def _connect(self) -> None:
        await self.pipes.open()
        self.connection = acp.connect_to_agent(cast(acp.Client, self.transcript), self.pipes)

    async def _turn(self, prompt: str) -> str:
        self.session = self.session or await self._open_session()
        text = TextContentBlock(type="text", text=printable(prompt))
        response = await self.connection.prompt(session_id=self.session, prompt=[text])
        self.reported.add(self.pipes.last_result)
        return response.stop_reason

    async def _open_session(self) -> str:
        hello = await self.connection.initialize(acp.PROTOCOL_VERSION)  # with no capabilities
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            message = f"The agent speaks version {hello.protocol_version} of ACP. Install one that"
            raise SignoffError("agent-failed", f"{message} speaks version {acp.PROTOCOL_VERSION}.")
        box = self.place.box
        folder = self.place.sandbox.inside(box, box.checkout / box.cwd)
        opened = await self.connection.new_session(str(folder), mcp_servers=[])
        if self.config.kind == "acp":
            await self._choose(opened)
        if self.preset.mode:
            await self.connection.set_session_mode(
                session_id=opened.session_id, mode_id=self.preset.mode
            )
        return opened.session_id

    async def _choose(self, opened: NewSessionResponse) -> None:
        """Set the model and the reasoning through the session's options.

        If the agent does not confirm a choice, refuse it, unless there is a relay to check each
        request.
        """
        options = opened.config_options or []
        for what, category in (("model", "model"), ("reasoning", "thought_level")):
            chosen = getattr(self.config, what)
            option = next((o for o in options if o.category == category), None)
            if chosen and option and option.current_value != chosen:
                with suppress(acp.RequestError):
                    answer = await self.connection.set_config_option(
                        option.id, opened.session_id, chosen
                    )
                    options = answer.config_options
                    option = next((o for o in options if o.id == option.id), None)
            if option:
                self.applied[what] = printable(str(option.current_value))
            if chosen and self.applied.get(what) != chosen and not self.relay.upstream.url:
                message = f"The agent cannot apply the {what} `{chosen}`. Choose another."
                raise SignoffError("model-refused", message)

    def _follow(self, turn: Turn, watchdog: Watchdog) -> Failure | None:
        """Run the turn until it ends, passes a limit or is stopped. Return why it failed, if so."""
        # Fetch any exception, or asyncio would log that it was never retrieved.
        turn.add_done_callback(lambda _: turn.cancelled() or turn.exception())
        read_before = self.pipes.bytes_read
        while True:
            exited = self.process.poll() is not None
            self._step(turn, POLL_SECONDS)
            if turn.done():
                return self._outcome(turn)
            if exited:  # the program is gone, but a child of it still holds the pipes open
                return self._crash()
            watchdog.output_bytes = self.pipes.bytes_read - read_before
            breach = watchdog.breach()
            if breach:
                if breach.limit == "time":
                    self._interrupt(turn)
                return stopped(breach)
            failure = relayed.failure(self.relay, only_final=True)
            failure = failure or self.place.supervise(self.progress())
            if failure:
                self._interrupt(turn)
                return failure

    def _step(self, task: asyncio.Task[object], seconds: float) -> None:
        self.runner.run(asyncio.wait([task], timeout=seconds))
        self._flush()

    def _flush(self) -> None:
        text = "".join(self.lines)
        if text:
            self.lines.clear()
            self.place.log(text)

    def _interrupt(self, turn: Turn) -> None:
        """Ask the agent to stop its turn.

        If it does so in time, it can be prompted again. Otherwise `ask` kills it.
        """
        if self.session:
            self.transcript.cancelled = True
            self.runner.run(self.connection.cancel(self.session))
            self._step(turn, GRACE_SECONDS)

    def _outcome(self, turn: Turn) -> Failure | None:
        try:
            reason = turn.result()
        except ConnectionError:
            return self._crash()
        except SignoffError as error:
            return Failure(error.code, error.message, never_asked=True)
        except acp.RequestError as error:
            return self._failure(
                f"{error} {error.data or ''}", is_bad_exit=self.transcript.speaking
            )
        except (ValueError, TypeError, AttributeError) as error:
            self.lines.append(f"[unread answer] {printable(cut(repr(error), 500))}\n")
            return Failure("agent-failed", "The agent's answer is not ACP. Check its `command`.")
        # After a model's error, most agents only mention it, and end their turn as if all were
        # well.
        if self.transcript.failed or self.relay.fault:
            return self._failure(self.transcript.message)
        if reason != "end_turn":
            message = f"The agent stopped early ({reason}). Resume the job, or narrow the task."
            return Failure("agent-failed", message)
        return None

    def _failure(self, words: str, *, is_bad_exit: bool = False) -> Failure:
        words = printable(cut(" ".join(words.split()), 300))
        message = f"The agent failed ({words}). See its log, then resume."
        own = Failure("agent-failed", message, is_bad_exit=is_bad_exit)
        return relayed.failure(self.relay) or own

    def _crash(self) -> Failure:
        """Explain why the program died, from the relay's last fault or its own output."""
        failure = relayed.failure(self.relay)
        if failure:
            return failure
        self._step(self.pipes.stderr, GRACE_SECONDS)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        status = self.process.returncode
        lines = self.pipes.stray
        what = "closed its output" if status is None else f"exited with status {status}"
        errors = [line for line in lines if re.search(r"(?i)error\b.*:", line)] or lines
        words = f" ({cut(errors[-1].strip(), 300)})" if errors else ""
        if status in NOT_FOUND:
            return Failure("agent-failed", f"The agent {what}{words}. {NOT_SHOWN}")
        how = f" (`{self.preset.install}`)" if self.preset.install else ""
        fix = f"See its log. If it cannot start, install it again{how}."
        return Failure(
            "agent-failed",
            f"The agent {what}{words}. {fix}",
            transient=self.session is None,
            is_bad_exit=self.transcript.speaking,
        )


@contextmanager
def start(preset: Preset, config: AgentConfig, place: Workplace) -> Iterator[Agent]:
    with ExitStack() as stack:
        yield AcpAgent(preset, config, place, stack)
