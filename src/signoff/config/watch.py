"""A watch: a channel that `serve` takes work from."""

from typing import Annotated

from msgspec import Meta, Struct

from signoff.config.durations import Seconds

Count = Annotated[int, Meta(ge=0, le=10**9)]
Amount = Annotated[float, Meta(ge=0, le=10**9)]


class WatchConfig(Struct, frozen=True):
    channel: str
    allow: tuple[str, ...]
    path: str | None = None  # without one, it only chats
    chat_only: bool = False
    forge: str | None = None  # the channel for pull requests; by default its own
    tickets: str | None = (
        None  # the channel whose tickets chat reaches; by default its own, or that
    )
    projects: tuple[str | int, ...] = ()  # of a board, by id or name
    publish: bool = False
    judge: bool = False  # anybody's pull requests on its forge
    poll: Seconds = 30.0
    agent: str | None = None
    model: str | None = None
    chat_agent: str | None = None  # for questions; by default, the two above
    chat_model: str | None = None
    test: str | None = None
    check: str | None = None
    timeout: Seconds = 1800.0
    window: Seconds = 86400.0  # the period that the next four limits apply to
    max_jobs: Count = 100
    max_usd: Amount = 10
    max_hours: Amount = 12
    max_replies: Count = 20  # in one thread
    max_follow_ups: Count = 5  # on one pull request

    def __post_init__(self) -> None:
        if not self.allow:
            raise ValueError(
                '`allow` is empty, so nobody could give it work; list them, like ["ana"]'
            )
        if self.judge and not self.path:
            raise ValueError("`judge` needs a `path`: a clone of the repository")
        if self.path and not self.path.startswith(("/", "~")):
            raise ValueError(f"write {self.path!r} as a full path")

    @property
    def writes_code(self) -> bool:
        return bool(self.path) and not self.chat_only
