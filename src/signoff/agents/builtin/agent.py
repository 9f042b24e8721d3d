"""Signoff's own agent: a tool loop on the host, for any server with `/chat/completions`."""

import asyncio
import json
import re
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import TypeVar

import httpx2
from msgspec.structs import replace

from signoff.agents import relayed
from signoff.agents.base import Agent, Failure, Progress, Reply, Workplace, stopped
from signoff.agents.builtin import tools
from signoff.agents.builtin.chat import Answer, read_answer
from signoff.agents.builtin.history import History
from signoff.agents.builtin.toolbox import Toolbox
from signoff.agents.presets.base import find_upstream
from signoff.agents.server import BUILTIN, only_model
from signoff.config.user import AgentConfig
from signoff.relay.faults import Fault
from signoff.relay.server import Relay, open_relay
from signoff.sandbox.watchdog import POLL_SECONDS, timed_out
from signoff.words import cut

T = TypeVar("T")
URL, JSON = "http://relay/v1/chat/completions", "application/json"
SYSTEM = """\
You are a careful programmer. Do the task with the tools: look at the code, edit it, and run the \
tests. Paths are relative to the repository's root. When you have finished, answer with your \
report and no tool call."""
# A token of code is about three bytes, and a quarter of the window is kept for the answer.
HISTORY_BYTES_PER_TOKEN = 2.25
MAX_RESULT = 30_000
MAX_REPLY_BYTES = 2**25
RETRY_SECONDS = (1, 2)
TOO_LONG = re.compile(r"(?i)context.(size|length|window)|prompt is too long|too many tokens")


class Halt(Exception):
    """Raised to end the turn at once, from wherever the loop is waiting."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class BuiltinAgent:
    remembers = True

    def __init__(self, config: AgentConfig, window: int, place: Workplace, relay: Relay) -> None:
        self.config, self.place, self.relay = config, place, relay
        self.model = config.model or only_model(relay.upstream)
        self.history = History(SYSTEM, int(window * HISTORY_BYTES_PER_TOKEN))
        self.toolbox = Toolbox(place, self._watch, min(MAX_RESULT, self.history.room // 4))
        self.own = Progress()  # the progress that the relay cannot see, such as tool calls
        self.output_bytes = 0
        self.timeout = self.deadline = 0.0
        self.halted: Failure | None = None

    def ask(self, prompt: str, timeout: float) -> Reply:
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        self.halted = None
        self.history.add_prompt(prompt)
        text = ""
        try:
            while not self.halted:
                answer = self._answer()
                self.own = replace(self.own, model=answer.model or self.own.model)
                self.history.add_answer(answer)
                if answer.text:
                    text = answer.text
                    self.place.log(f"{text}\n")
                if not answer.calls:
                    break
                # Every call needs a result, even after a halt, or the server would refuse the
                # history.
                for call in answer.calls:
                    self.history.add_result(call, "Not run." if self.halted else self._use(call))
        except Halt as halt:
            self.halted = halt.failure
        self.place.supervise(self.progress())
        return Reply(text, self.halted)

    def progress(self) -> Progress:
        wire = relayed.progress(self.relay)
        return replace(
            self.own,
            events=wire.events + self.own.events + self.output_bytes,
            usage=wire.usage,
            models=wire.models,
            model=self.own.model or wire.model,
            reasoning=wire.reasoning,
        )

    def _use(self, call: tools.ToolCall) -> str:
        self.place.log(f"{call}\n")  # not cut, since half a secret would not be recognised
        self.own = replace(
            self.own, tool_calls=self.own.tool_calls + 1, last_tool=cut(str(call), 500)
        )
        return self.toolbox.use(call)

    def _watch(self, output_bytes: int = 0) -> Failure | None:
        """Report progress and check the deadline. Return why the turn must stop, if it must."""
        self.output_bytes = output_bytes
        self.halted = self.halted or self.place.supervise(self.progress())
        if not self.halted and time.monotonic() > self.deadline:
            late = timed_out(self.timeout)
            self.halted = stopped(late)
        return self.halted

    def _answer(self) -> Answer:
        """Get the model's next answer, or raise `Halt`.

        A temporary failure is retried here first, because starting the agent again would lose the
        conversation.
        """
        pauses = list(RETRY_SECONDS)
        while True:
            self.history.fit()
            answer = asyncio.run(self._watching(self._post()))
            if answer:
                return answer
            fault = self.relay.fault
            failure = relayed.failure(self.relay)
            assert fault and failure
            if TOO_LONG.search(fault.detail) and self._shrink():
                continue
            if not (failure.transient and pauses):
                raise Halt(failure)
            self.place.log(f"{failure.message}\n")
            asyncio.run(self._watching(asyncio.sleep(max(pauses.pop(0), fault.wait))))

    def _shrink(self) -> bool:
        """Cut the history by a quarter, after the server called it too long.

        Return whether it got any smaller.
        """
        before = self.history.size()
        self.history.room = before * 3 // 4
        self.toolbox.room = min(self.toolbox.room, self.history.room // 4)
        self.history.fit()
        return self.history.size() < before

    async def _watching(self, work: Coroutine[None, None, T]) -> T:
        """Wait for `work`, and raise `Halt` if the turn must stop meanwhile."""
        # After a halt, `asyncio.run` cancels this task, which closes the connection to the model.
        task = asyncio.create_task(work)
        while not task.done():
            failure = self._watch()
            if failure:
                raise Halt(failure)
            await asyncio.wait([task], timeout=POLL_SECONDS)
        return task.result()

    async def _post(self) -> Answer | None:
        """Send the history to the model. If there is no answer, the relay's `fault` says why."""
        self.relay.mainline.begin_turn()
        chosen = {"model": self.model, "reasoning_effort": (self.config.reasoning or "").lower()}
        request = {
            **{key: value for key, value in chosen.items() if value},
            "messages": self.history.messages,
            "tools": tools.schemas(),
            "stream": True,
        }
        transport = httpx2.AsyncHTTPTransport(uds=str(self.relay.path), verify=False)  # no TLS
        headers = {"authorization": f"Bearer {self.relay.token}", "content-type": JSON}
        body = bytearray()
        try:
            async with (
                httpx2.AsyncClient(transport=transport, headers=headers, timeout=None) as client,
                client.stream("POST", URL, content=json.dumps(request)) as reply,
            ):
                async for chunk in reply.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise ValueError("it is too long")
            return None if self.relay.fault else read_answer(bytes(body))
        except (httpx2.HTTPError, ValueError) as error:
            problem = cut(f"its reply is not a chat completion: {error}", 300)
            self.relay.mainline.fault = self.relay.fault or Fault(None, problem)
            return None


@contextmanager
def start(config: AgentConfig, window: int, place: Workplace) -> Iterator[Agent]:
    with open_relay(find_upstream(BUILTIN, config)) as relay:
        agent = BuiltinAgent(config, window, place, relay)
        yield agent
    # The last reply's tokens are sure to be counted only once the relay has closed.
    place.supervise(agent.progress())
