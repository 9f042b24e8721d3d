"""An agent that works on a subscription's login.

It has no API key and no relay. A proxy lets it connect to its vendor's hosts and the
user's `hosts`, and to no others.
"""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from signoff.agents.base import Agent, Failure, Progress, Reply, Workplace
from signoff.agents.login import Login, vendor_of
from signoff.agents.presets.base import Preset, Wiring
from signoff.config.user import AgentConfig
from signoff.relay.faults import NO_QUOTA
from signoff.sandbox.bridge import URL
from signoff.sandbox.egress import Notes, open_egress

PROXY = {"HTTPS_PROXY": URL, "https_proxy": URL, "NO_PROXY": "localhost,127.0.0.1"}
# No relay sees the vendor's answers, so failures are recognised from the program's own messages.
# For each reason code: a pattern for those messages, and the fix.
MEANINGS = {
    "model-refused": (
        rf"model_not_found|model is not supported|{NO_QUOTA.pattern}",
        "Check the agent's `model`, and that your plan has it.",
    ),
    "model-limit": (
        r"usage.?limit|rate.?limit|(hit|reached) your .*limit|out of (extra )?usage|quota"
        r"|spend(ing)? cap",
        "Wait for the limit to reset, then resume.",
    ),
    "key-refused": (
        r"authenticat|unauthorized|invalid_grant|log ?in\b|sign in",
        "Log in again with `signoff login`, then resume.",
    ),
}


def keyless_wiring(preset: Preset, config: AgentConfig) -> Wiring:
    """The preset's wiring, without the variables that hold the relay's address or key."""
    # The address is also passed as the key, so that one test finds both kinds of variable.
    wiring = preset.wiring(config, URL)
    return replace(
        wiring, env={name: value for name, value in wiring.env.items() if URL not in value}
    )


class Loan:
    """One conversation's copy of a login.

    It is written before the sandbox starts, into a new home folder, so no symlink of the agent's
    can be in the way.
    """

    def __init__(self, config: AgentConfig, place: Workplace) -> None:
        assert place.logins
        self.place = place
        self.stored = Login(vendor_of(config), place.logins)
        self.lent = Login(self.stored.vendor, place.box.home)
        self.latest = self.stored.require(config.kind)
        self.lent.write(self.latest)
        self.notes: deque[str] = deque()  # from the proxy, for the log

    def sync(self) -> None:
        """Save any tokens that the program has refreshed, and log what the proxy did.

        This cannot wait for the end of the job. A refresh invalidates the old token, and the new
        one must be known as a secret before anything that the agent says is stored.
        """
        tokens = self.lent.tokens
        now = self.lent.read()
        if now and tokens(now) != tokens(self.latest):
            self.stored.refresh(self.latest, now)
            self.latest = now
        while self.notes:
            self.place.log(self.notes.popleft())

    def log(self, text: str) -> None:
        self.sync()
        self.place.log(text)

    def supervise(self, progress: Progress) -> Failure | None:
        self.sync()
        return self.place.supervise(progress)


class Subscribed:
    """Wraps an agent, and gives its failures a more exact reason code where their words allow."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.remembers = agent, agent.remembers

    def ask(self, prompt: str, timeout: float) -> Reply:
        reply = self.agent.ask(prompt, timeout)
        if reply.failure and reply.failure.code == "agent-failed":
            said = reply.failure.message.partition(" See its log")[0]
            for code, (signs, fix) in MEANINGS.items():
                if re.search(signs, said, re.IGNORECASE):
                    return replace(reply, failure=Failure(code, f"{said} {fix}"))
        return reply


@contextmanager
def start(preset: Preset, config: AgentConfig, place: Workplace) -> Iterator[Agent]:
    from signoff.agents import acp  # late: logging in has no use for it

    wiring = keyless_wiring(preset, config)
    wiring = replace(wiring, env=wiring.env | PROXY)
    loan = Loan(config, place)
    with open_egress([*vendor_of(config).hosts, *place.hosts], Notes(loan.notes.append)) as egress:
        preset = replace(preset, wiring=lambda *_: wiring, way_out=egress.path)
        try:
            with acp.start(
                preset, config, replace(place, log=loan.log, supervise=loan.supervise)
            ) as agent:
                yield Subscribed(agent)
        finally:
            loan.sync()
