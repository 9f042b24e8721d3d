"""The user's channels."""

from typing import Literal

from msgspec import Struct

ChannelKind = Literal["webhook", "desktop", "discord", "slack", "github", "gitea", "board"]
Event = Literal["proven", "review", "rejected", "incomplete", "gate", "budget", "goal", "health"]
NEEDS = {
    "webhook": ("url",),
    "discord": ("token_env",),
    "slack": ("token_env",),
    "github": ("token_env", "repo"),
    "gitea": ("api_url", "token_env", "repo"),
    "board": ("url", "token_env", "identifier"),
}


class ChannelConfig(Struct, frozen=True):
    kind: ChannelKind
    events: tuple[Event, ...] | None = None  # by default, all for `default_channel`, else none
    url: str | None = None
    api_url: str | None = None
    token_env: str | None = None
    app_token_env: str | None = None  # Slack's, for its events
    repo: str | None = None
    identifier: str | None = None  # a board's name for the agent
    to: str | int | None = None  # where a message with no thread goes

    def __post_init__(self) -> None:
        for key in NEEDS.get(self.kind, ()):
            if not getattr(self, key):
                raise ValueError(f'kind "{self.kind}" needs a value for `{key}`')
        if self.events and not self.takes_news:
            raise ValueError("`events` need somewhere to go: set `to`")

    @property
    def takes_news(self) -> bool:
        """Whether it has somewhere to post a message that names no thread, as news does."""
        return self.kind not in ("github", "gitea") or bool(self.to)
