"""Following an agent's main conversation among all of the requests that reach its relay."""

from msgspec.structs import replace

from signoff.relay.call import Call
from signoff.relay.choice import contradicts_model, contradicts_reasoning
from signoff.relay.faults import Fault, Refusal


class Mainline:
    """The conversation's model and reasoning, and whether its latest request failed.

    Programs make side requests too, such as for a title or a subagent. Those that we know mark
    them, or offer no tools in them. An unmarked request for another model could be either. So the
    user's choice is only enforced where there is no doubt: on the request that opens a turn, and on
    one that follows a failure, when a program may try another model.
    """

    def __init__(self, chosen_model: str | None, chosen_reasoning: str | None) -> None:
        self.model: str | None = None
        self.reasoning: str | None = None
        self.fault: Fault | None = None
        self._chosen_model, self._chosen_reasoning = chosen_model, chosen_reasoning
        self._offers_tools = False
        self._has_opened = False  # whether this turn has had a request with tools
        self._failed_model: str | None = None  # these two describe the request that had the fault
        self._failed_size = 0

    def begin_turn(self) -> None:
        self.fault = None
        self._has_opened = False

    def admit(self, call: Call) -> None:
        """Take note of a request, or refuse it if it plainly contradicts the user's choice."""
        if self._is_side(call):
            return
        if self._has_opened and not self._has_failed():
            return
        if call.tools:
            self._require_chosen(call)
            self._offers_tools = self._has_opened = True
        self.model, self.reasoning = call.model, call.reasoning

    def note(self, call: Call, fault: Fault | None) -> None:
        """Record how a request ended. `fault` is None for a success.

        A side request's outcome is ignored, unless it ran into the spending limit.
        """
        if fault and fault.kind in ("budget", "replaced"):
            self.fault = fault
        elif self._tells_more(call):
            self.fault = fault and self._weighed(call, fault)
            self._failed_model, self._failed_size = call.model, len(call.body)

    def _is_side(self, call: Call) -> bool:
        return call.free or call.is_marked_side or (self._offers_tools and not call.tools)

    def _has_failed(self) -> bool:
        return bool(self.fault) and self._failed_model == self.model

    def _tells_more(self, call: Call) -> bool:
        """Whether the request's outcome says more of the conversation than what is known."""
        if self._is_side(call):
            return False
        if not self.fault:
            return True
        if self.fault.final:
            return False
        if not call.tools:  # with no other sign, the conversation is the largest request
            return len(call.body) >= self._failed_size
        return call.model == self.model or not self._has_failed()

    def _weighed(self, call: Call, fault: Fault) -> Fault:
        """A request that may be a side request neither stops the agent nor blocks its model."""
        if not fault.kind:
            return fault
        if call.model != self.model or contradicts_model(self._chosen_model, call.model):
            kind = "request" if fault.kind == "model" else fault.kind
            return replace(fault, final=False, kind=kind)
        return fault if call.tools else replace(fault, final=False)

    def _require_chosen(self, call: Call) -> None:
        if contradicts_model(self._chosen_model, call.model):
            what, chosen, asked = "model", self._chosen_model, call.model
        elif contradicts_reasoning(self._chosen_reasoning, call.reasoning):
            what, chosen, asked = "reasoning", self._chosen_reasoning, call.reasoning
        else:
            return
        if self.fault and self._has_opened:  # the program is trying to get round this fault
            raise Refusal(self.fault)
        message = f"The agent did not apply the {what} `{chosen}`: it asked for "
        message += f"`{asked}`." if asked else "none."
        raise Refusal(Fault(400, f"{message} Choose another.", True, "replaced"))
