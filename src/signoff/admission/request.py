"""What a caller asks for: a task and its options, checked and with the defaults filled in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import ValidationError, convert

from signoff.admission.options import MAX_TASK_BYTES, OPTIONS, Name, Options, Place, offered
from signoff.config.toml import suggest
from signoff.config.user import Dollars
from signoff.config.utf8 import require_utf8
from signoff.errors import SignoffError

ALTERNATIVES = (("agent", "role"), ("test", "check"))  # a job takes at most one of each pair


class Request(Options, total=False):
    """One that comes from `make_request` has every key."""

    task: str
    head: str | None  # the commit that a check is to judge
    setback: str | None  # how an earlier job failed at the same todo
    # These come from a coordinator, in place of the options that could loosen the user's terms.
    extra_test: str | None  # runs beside the usual checks
    extra_check: str | None  # likewise
    extra_must: Sequence[str] | None  # it may name no script outside the repository
    usd_ceiling: Dollars | None  # counts only if it is below the job's other limits
    wanted_strict: bool | None  # counts only if it is true
    wanted_examiner: Name | None  # counts only if the user has named none
    wanted_reviewer: Name | None  # likewise


DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(Request.__annotations__),
    **{name: option.default for name, option in OPTIONS.items()},
    "task": "",
}


def make_request(given: Mapping[str, Any]) -> Request:
    """Check the name and type of each value. None stands for the default.

    A program can pass anything, and a value of the wrong type would make the stored job unreadable.
    """
    values = dict(DEFAULTS)
    for name, value in given.items():
        if name not in DEFAULTS:
            raise SignoffError("usage", f"`{name}` is not an option. {suggest(name, OPTIONS)}")
        if isinstance(value, str) and name in OPTIONS and OPTIONS[name].is_list:
            values[name] = [value]
        elif value is not None:
            values[name] = value
    try:
        return convert(values, Request)
    except ValidationError as error:
        raise SignoffError("usage", f"An argument is not valid: {error}.") from None


def with_full_paths(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The options, with each folder that they name made independent of where they were given."""
    full = dict(given)
    for name, value in given.items():
        is_folder = name in OPTIONS and OPTIONS[name].metavar == "DIR"
        if is_folder and isinstance(value, str | Path) and value:
            full[name] = str(folder / Path(value).expanduser())
    return full


def without_blanks(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were really given. Zero is a value; an empty text or list is not."""
    return {name: value for name, value in options.items() if value not in (None, "", (), [])}


def require_offered(options: Mapping[str, Any], place: Place, what: str) -> None:
    """Refuse an option that does not apply in `place`. The error calls that place `what`."""
    allowed = offered(place)
    for name in without_blanks(options):
        if name not in allowed:
            message = f"`{name}` is not an option of {what}. {suggest(name, allowed)}"
            raise SignoffError("usage", message)


def over(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Lay one job's options over those of its batch or goal.

    A job that gives either of two alternatives, such as `agent` and `role`, inherits neither.
    """
    inherited = dict(shared)
    for pair in ALTERNATIVES:
        if any(name in own for name in pair):
            for name in pair:
                inherited.pop(name, None)
    return inherited | dict(own)


def prose_of(request: Mapping[str, Any]) -> str:
    """The task and the text of its options, which share one limit on their size."""
    parts = [request["task"], *(request["extra_must"] or ())]
    for name, option in OPTIONS.items():
        if option.metavar in ("TEXT", "COMMAND") and request[name]:
            parts += request[name] if option.is_list else [request[name]]
    return "".join(parts)


def require_short(text: str, what: str) -> None:
    """Refuse text that is over the limit or is not UTF-8. The error calls it `what`."""
    if len(require_utf8(text, f"The {what}").encode()) > MAX_TASK_BYTES:
        raise SignoffError(
            "task-too-large",
            f"The {what} is over the limit of 1 MB. Put the long part in a file in the repository, "
            "and name that file.",
        )
