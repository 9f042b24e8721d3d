"""What a caller asks for."""

from typing import Annotated

from msgspec import Meta, Struct

from signoff.agents.budget import ReportLength
from signoff.config.durations import LONGEST
from signoff.config.project import Expect
from signoff.config.user import Dollars, SandboxKind
from signoff.errors import SignoffError

MAX_TASK_BYTES = 1_000_000
DEFAULT_TIMEOUT = 30 * 60
Name = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\ud800-\udfff]{1,200}\Z")]


class Request(Struct, frozen=True, kw_only=True):
    task: str = ""
    base: str = "HEAD"
    test: str | None = None
    check: str | None = None
    expect: Expect | None = None
    sandbox: SandboxKind | None = None
    head: str | None = None  # only for a check; the rest only for an agent's job
    agent: str | None = None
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


def require_short(text: str, what: str) -> None:
    if len(text.encode(errors="replace")) > MAX_TASK_BYTES:
        raise SignoffError(
            "task-too-large",
            f"The {what} is over the limit of 1 MB. Put the long part in a file in the repository, "
            "and name that file.",
        )
