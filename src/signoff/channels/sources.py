"""What a channel must do to be watched. Every call may raise a `ChannelError`."""

import re
from collections.abc import Callable, Iterable, Sequence
from threading import Event
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

Stage = Literal["open", "review", "closed"]
Move = Literal["active", "review"]
PullState = Literal["open", "merged", "closed"]
PRIORITIES = [
    "p?0|critical|urgent|blocker|highest",
    "p?1|high",
    "p?2|medium|normal",
    "p?3|low",
    "p?4|lowest|trivial|backlog",
]


class Words(Struct, frozen=True):
    """A comment, a review or a chat message."""

    id: str  # unique within its channel
    author: str  # as an `allow` list names them: a login on a forge, a user id in chat
    text: str  # in chat, without the mention
    at: float
    is_bot: bool  # a bot wrote it, which includes Signoff itself
    is_addressed: bool  # it mentions us, or is a direct message
    thread: str = ""  # in chat: where the reply goes, the same for a whole conversation


class Ticket(Struct, frozen=True):
    thread: str
    slug: str  # what people call it, like #12 or APP-3
    title: str
    opening: Words  # its body, by its author
    priority: int  # 0, the most urgent, to 4
    stage: Stage
    is_assigned: bool  # to us
    # None if the service does not say.
    assigned_by: str | None
    comments: list[Words]  # oldest first


class Pull(Struct, frozen=True):
    number: int
    url: str
    state: PullState
    head: str  # its commit
    is_draft: bool


@runtime_checkable
class Tracker(Protocol):
    """A channel that has tickets."""

    def projects(self) -> list[str]: ...

    def listing(self, project: str) -> dict[str, str]:
        """The open tickets that may be for us: each one's thread, and a stamp of its contents.

        The stamp changes whenever the ticket does.
        """

    def ticket(self, thread: str) -> Ticket | None:
        """Read a ticket, or return None if it was deleted. Raise if the token has lost access."""

    def move(self, thread: str, stage: Move) -> None:
        """Move a ticket to a stage. It is safe to repeat."""


@runtime_checkable
class Forge(Protocol):
    """A channel that has pull requests."""

    def default_branch(self) -> str: ...

    def git_auth(self) -> tuple[str, str]:
        """The repository's own http address, and the header that lets git fetch and push there."""

    def find_pull(self, branch: str) -> Pull | None:
        """The newest pull request from that branch of this repository, in any state."""

    def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        """Open a pull request, or return the one that is already open for the branch.

        The title is plain text, and the body is Markdown.
        """

    def edit_pull(self, pull: Pull, title: str, body: str, draft: bool) -> None: ...

    def feedback(self, pull: Pull) -> list[Words]:
        """A pull request's comments, and its reviews that do not approve.

        The text of a comment on a line starts with `path:line: `.
        """

    def failed_checks(self, commit: str) -> list[str]:
        """The names of the checks whose latest run on this commit failed."""


@runtime_checkable
class Chat(Protocol):
    """A channel that has conversations."""

    def backfill(
        self, since: float, people: Sequence[str], threads: Sequence[str]
    ) -> Iterable[Words]:
        """Poll for mentions, direct messages from `people`, and replies in `threads`, since a time.

        If only some could be read, it yields those and then raises.
        """

    def listen(self, hear: Callable[[Words], None], ready: Callable[[], None], stop: Event) -> None:
        """Pass each new message to `hear`, until `stop` is set.

        An event is acknowledged only after `hear` has stored it. `ready` is called each time a
        connection opens. A service that has no events returns at once.
        """

    def show_work(self, words: Words) -> None:
        """Mark a message as being worked on, such as with a reaction. This posts nothing."""


def priority(labels: list[str]) -> int:
    """The most urgent priority that any of these lower-case labels names, or 2 if none does."""
    bare = [re.sub(r"prio(rity)?|[\W_]", "", label) for label in labels if not label.isdigit()]
    levels = (n for n, names in enumerate(PRIORITIES) if any(re.fullmatch(names, b) for b in bare))
    return next(levels, 2)
