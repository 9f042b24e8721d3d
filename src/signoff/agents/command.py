"""Any program as an agent: the brief on standard input, the report on standard output."""

import re
from pathlib import Path

from signoff.agents.base import Failure, Progress, Reply, Workplace, stopped
from signoff.config.user import AgentConfig
from signoff.sandbox.run import run
from signoff.sandbox.toolchain import with_program
from signoff.words import last_line

NOT_FOUND = (126, 127)
NOT_SHOWN = "The sandbox shows only PATH and the agent's `mounts`."
# How bubblewrap says that it could not start, because the machine was briefly short of resources.
NO_START = re.compile(r"bwrap: .*(?:temporarily unavailable|allocate memory|namespace failed)")


class CommandAgent:
    remembers = False

    def __init__(self, config: AgentConfig, place: Workplace) -> None:
        self.config, self.place = config, place
        self.halted: Failure | None = None

    def ask(self, prompt: str, timeout: float) -> Reply:
        place = self.place
        box = place.box
        program = Path(self.config.command[0])
        if program.is_absolute():
            box = with_program(place.sandbox, box, program)
        done = run(
            place.sandbox,
            box,
            self.config.command,
            stdin=prompt.encode(),
            timeout=timeout,
            write=place.log,
            stop=self._supervise,
        )
        if done.exit_code is None:
            return Reply(done.stdout, stopped(done.breach) if done.breach else self.halted)
        if done.exit_code == 0:
            return Reply(done.stdout)
        said = last_line(done.output)
        message = f"The agent exited with status {done.exit_code}. {said}".strip()
        if done.exit_code in NOT_FOUND or "No such file" in said:
            message += f" {NOT_SHOWN}"
        never_started = bool(NO_START.match(done.output))
        failure = Failure("agent-failed", message, transient=never_started, is_bad_exit=True)
        return Reply(done.stdout, failure)

    def _supervise(self, output_bytes: int) -> Failure | None:
        self.halted = self.place.supervise(Progress(events=output_bytes))
        return self.halted
