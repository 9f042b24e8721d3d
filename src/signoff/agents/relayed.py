"""What the drivers that use a relay share: starting the program, and explaining its failures."""

import time
from pathlib import Path

from msgspec.structs import replace

from signoff.agents.base import Failure, Progress, Workplace
from signoff.agents.presets.base import Preset, find_command
from signoff.config.user import AgentConfig
from signoff.relay.faults import LONG_WAIT, Fault
from signoff.relay.server import Relay
from signoff.sandbox.base import Box
from signoff.sandbox.crossing import with_bridge
from signoff.sandbox.toolchain import with_program
from signoff.words import DAY

SETTLE_SECONDS = 1
LONGEST_WAIT = 35 * DAY
# The reason's code, for each kind of fault in which the relay refused the request itself.
RELAYS_OWN = {
    "budget": "over-budget",
    "unpriced": "over-budget",
    "replaced": "model-refused",
    "hosted": "model-failed",
}


def prepare(
    preset: Preset, config: AgentConfig, place: Workplace, relay: Relay
) -> tuple[Box, list[str]]:
    """The box and the command that start an agent's program behind the bridge to its relay."""
    in_image = place.sandbox.image_env
    command = list(config.command or preset.command) if in_image else find_command(preset, config)
    wiring = preset.wiring(config, relay.token)
    box = with_program(place.sandbox, place.box, Path(command[0]))
    box, start = with_bridge(place.sandbox, box, preset.way_out or relay.path, wiring.files)
    return replace(box, env=box.env | wiring.env), [*start, *command, *wiring.arguments]


def progress(relay: Relay) -> Progress:
    """The progress that the relay can see. The agent's driver adds the tool calls."""
    return Progress(
        relay.events,
        usage=relay.meter.usage,
        models=relay.meter.by_model,
        model=relay.mainline.model,
        reasoning=relay.mainline.reasoning,
    )


def await_requests(relay: Relay, place: Workplace) -> None:
    """Wait briefly for the relay to finish counting, and then log its remarks.

    An agent may end its turn a moment before the relay has counted its last reply.
    """
    meter = relay.meter
    deadline = time.monotonic() + SETTLE_SECONDS
    while meter.reserved and time.monotonic() < deadline:
        time.sleep(0.01)
    if meter.unpriced and (meter.prices.own or meter.prices.takes_key):
        place.log(f"[no price is known for {', '.join(sorted(meter.unpriced))}]\n")
        meter.unpriced = frozenset()
    for remark in relay.remarks[relay.remarks_logged :]:
        place.log(f"[relay: {remark}]\n")
        relay.remarks_logged += 1


def failure(relay: Relay, *, only_final: bool = False) -> Failure | None:
    """Why the conversation's latest request failed, if it did.

    With `only_final`, ignore a fault that the agent may still recover from by itself.
    """
    fault = relay.fault
    if not fault or (only_final and not fault.final):
        return None
    if fault.kind in RELAYS_OWN:
        return Failure(
            RELAYS_OWN[fault.kind],
            fault.detail,
            unpriced=fault.kind == "unpriced",
            never_asked=fault.kind == "replaced",
        )
    code, fix = _meaning(fault, relay.upstream.key_variable)
    outcomes = {None: "did not answer", 200: "ended its reply with an error"}
    outcome = outcomes.get(fault.status, f"answered {fault.status}")
    detail = f" ({fault.detail})" if fault.detail else ""
    resets = fault.kind == "limit" and fault.wait > LONG_WAIT
    return Failure(
        code,
        f"{relay.upstream.url} {outcome}{detail}. {fault.fix or fix}",
        transient=not (fault.final or fault.kind),
        reset_at=time.time() + min(fault.wait, LONGEST_WAIT) if resets else None,
    )


def _meaning(fault: Fault, variable: str | None) -> tuple[str, str]:
    """The reason code for a server's fault, and a sentence that says how to fix it."""
    match fault:
        case Fault(kind="limit"):
            return "model-limit", "Wait for the limit to reset or raise it, then resume."
        case Fault(kind="model"):
            return "model-refused", "Check the agent's `model` and `reasoning`."
        case Fault(kind="key") if variable:
            return "key-refused", f"Check the key in {variable}, and what it may use."
        case Fault(kind="key"):
            return "key-refused", "Name the variable that holds its key as `api_key_env`."
        case Fault(kind="request"):
            return "model-failed", "Check the agent's `base_url` and `context_window`, then resume."
        case Fault(status=None):
            return "model-unreachable", "Check `base_url`, the server and the network."
        case Fault(status=int(status)) if 300 <= status < 400:
            return "model-failed", "Set `base_url` to the address that it redirects to."
    return "model-failed", "Resume the job when the server is well again."
