"""What a caller asks for."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict

from msgspec import Meta, Struct, ValidationError, convert

from signoff.agents.budget import ReportLength
from signoff.config.durations import LONGEST
from signoff.config.project import Expect
from signoff.config.user import Dollars, SandboxKind
from signoff.config.utf8 import require_utf8
from signoff.errors import SignoffError

MAX_TASK_BYTES = 1_000_000
DEFAULT_TIMEOUT = 30 * 60
Name = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\ud800-\udfff]{1,200}\Z")]


class Options(TypedDict, total=False):
    """Each means what the command line's option of that name does. Times are in seconds."""

    agent: str | None
    role: str | None
    model: str | None
    reasoning: str | None
    max_usd: float | None
    on_behalf_of: str | None
    base: str
    include_dirty: bool
    test: str | None
    check: str | None
    expect: Expect | None
    accept: Sequence[str]
    evidence: Sequence[str]
    report: ReportLength | None
    subject: str | None
    timeout: float
    repair_rounds: int | None
    sandbox: SandboxKind | None
    goal: str | None


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    task: str = ""
    base: str = "HEAD"
    test: str | None = None
    check: str | None = None
    extra_test: str | None = None  # these two run beside the usual checks, not in their place
    extra_check: str | None = None
    expect: Expect | None = None
    sandbox: SandboxKind | None = None
    head: str | None = None  # only for a check; the rest only for an agent's job
    agent: str | None = None
    role: str | None = None
    accept: tuple[str, ...] = ()
    subject: str | None = None
    timeout: Annotated[float, Meta(gt=0, le=LONGEST)] = DEFAULT_TIMEOUT
    include_dirty: bool = False
    model: Name | None = None
    reasoning: Name | None = None
    max_usd: Dollars | None = None
    repair_rounds: Annotated[int, Meta(ge=0, le=10)] | None = None
    report: ReportLength | None = None
    evidence: tuple[str, ...] = ()
    on_behalf_of: Name | None = None
    goal: Name | None = None


def make_request(given: dict[str, Any]) -> Request:
    """A program can pass anything, and a spec that is stored must be readable."""
    lists = {key: [given[key]] for key in ("accept", "evidence") if isinstance(given.get(key), str)}
    try:
        return convert(given | lists, Request)
    except ValidationError as error:
        raise SignoffError("usage", f"An argument is not valid: {error}.") from None


def over(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """One job's options over those of its batch or goal. Either of a pair replaces both."""
    pairs = ({"agent", "role"}, {"test", "check"})
    replaced = {key for pair in pairs if pair & own.keys() for key in pair}
    return {key: value for key, value in shared.items() if key not in replaced} | dict(own)


def require_short(text: str, what: str) -> None:
    if len(require_utf8(text, f"The {what}").encode()) > MAX_TASK_BYTES:
        raise SignoffError(
            "task-too-large",
            f"The {what} is over the limit of 1 MB. Put the long part in a file in the repository, "
            "and name that file.",
        )
