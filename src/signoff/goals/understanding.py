"""What a person's message was understood to ask for, as it is kept with its thread."""

from typing import Literal

from msgspec import Struct

Intent = Literal["answer", "change", "steer", "stop"]


class Understanding(Struct, frozen=True, omit_defaults=True):
    intent: Intent
    # For `answer`, the reply, which is empty if none is called for. For any other intent, the
    # agent's one sentence on what is wanted, which is empty if the words were plain.
    text: str = ""
    points: bool = False  # at what someone who is not allowed wrote in the thread
    has_read_others: bool = False  # the answer was given with those words in view
    ticket: str = ""  # the agent's TICKET line, if it wrote one
    tries: int = 0  # at the call for that line
    tried_at: float = 0
