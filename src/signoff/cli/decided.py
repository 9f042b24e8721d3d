"""What became of a decision, in the terminal."""

import msgspec

from signoff.api import Decided
from signoff.cli.output import answer


def print_decided(decided: Decided, subject: object, *, as_json: bool) -> None:
    """With `as_json`, print the job or gate that was decided, with the `outcome` added."""
    step = [f"Next: {decided.next}"] if decided.next else []
    answer(msgspec.to_builtins(subject) | {"outcome": decided}, as_json, decided.text, *step)
