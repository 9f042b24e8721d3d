"""What a channel must do to be watched. Every call may raise a `ChannelError`."""

import re
from collections.abc import Callable, Iterable, Sequence
from threading import Event
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

from signoff.channels.base import Channel

Stage = Literal["open", "review", "closed"]
Move = Literal["open", "active", "review"]
PullState = Literal["open", "merged", "closed"]
LONGEST_BODY = 65_000  # of a comment or a pull request on a forge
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
    # Where the reply goes. It is set in chat, and for a comment on a line of a pull request.
    thread: str = ""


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
    directing: dict[str, str] = {}  # its labels that are directives, each with who added it


class Pull(Struct, frozen=True):
    number: int
    url: str
    state: PullState
    head: str  # its commit
    is_draft: bool
    branch: str = ""
    base: str = ""  # its target branch
    title: str = ""
    body: str = ""
    author: str = ""
    is_ours: bool = False  # our account opened it, from a branch of this repository
    fork_of: str | None = None  # the owner of the other repository that it comes from, if any
    labels: tuple[str, ...] = ()


class Review(Struct, frozen=True):
    """A review that approves, or else asks for changes."""

    words: Words
    commit: str  # GitHub can move this to a later head, which nobody has reviewed
    approves: bool
    is_dismissed: bool


class Status(Struct, frozen=True):
    """The commit status `signoff`."""

    state: str  # pending, success, failure or error
    description: str


class Failure(Struct, frozen=True):
    """A check whose latest run failed. The code under test can choose all of this text."""

    name: str
    description: str = ""
    annotations: tuple[str, ...] = ()
    log: str = ""
    run: str = ""  # tells its forge where to find the last two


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
class Divided(Protocol):
    """A channel whose tickets and conversations belong to projects."""

    def within(self, only: tuple[str, ...], taken: tuple[str, ...]) -> Channel:
        """The same connection, seeing `only` these projects or, with none, all but the `taken`."""

    def project_names(self) -> dict[str, str]:
        """The projects in view, by id."""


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

    def pull(self, number: int) -> Pull: ...

    def open_pulls(self) -> list[Pull]: ...

    def set_body(self, pull: Pull, body: str) -> None: ...

    def set_draft(self, pull: Pull, draft: bool) -> None:
        """Make it a draft, or ready for review. The words of its title stay."""

    def keep_comment(self, pull: Pull, key: str, text: str) -> None:
        """Post this Markdown, or edit our comment that has the same key."""

    def feedback(self, pull: Pull) -> list[Words]:
        """A pull request's comments, and its reviews that do not approve.

        The text of a comment on a line starts with `path:line: `.
        """

    def reviews(self, pull: Pull) -> list[Review]:
        """Oldest first."""

    def since_push(self, pull: Pull, said: list[Words]) -> list[Words]:
        """Those of the words that surely came after the pull request got its head and target."""

    def directing(self, thread: str, labels: Iterable[str]) -> dict[str, str]:
        """Those of an issue's or pull request's labels that are directives, with who added each."""

    def status(self, commit: str) -> Status | None: ...

    def set_status(self, commit: str, status: Status) -> None:
        """Set the commit's status, unless it has that one."""

    def failed_checks(self, commit: str) -> list[Failure]:
        """The checks whose latest run on this commit failed. Our own status is not among them."""

    def with_output(self, commit: str, failure: Failure) -> Failure:
        """The failure with its annotations and log, as far as the token may read them."""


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

    def before(self, words: Words) -> list[Words]:
        """What anyone but us said before a message in its thread, or what it replies to.

        Oldest first. Of a long thread, the middle may be left out.
        """

    def show_work(self, words: Words) -> None:
        """Mark a message as being worked on, such as with a reaction. This posts nothing."""


def priority(labels: list[str]) -> int:
    """The most urgent priority that any of these lower-case labels names, or 2 if none does."""
    bare = [re.sub(r"prio(rity)?|[\W_]", "", label) for label in labels if not label.isdigit()]
    levels = (n for n, names in enumerate(PRIORITIES) if any(re.fullmatch(names, b) for b in bare))
    return next(levels, 2)
