"""What a person can have done to tickets with no code: listing, creating and moving them."""

from typing import Protocol

from msgspec import Struct


class TicketLine(Struct, frozen=True):
    """A ticket as a list shows it."""

    thread: str
    slug: str
    title: str
    author: str  # empty if the service does not say
    column: str


class TicketEditor(Protocol):
    """Every call may raise a `ChannelError`."""

    def project_names(self) -> dict[str, str]:
        """By id."""

    def assigned(self, project: str) -> list[TicketLine]:
        """The unfinished tickets that are assigned to us."""

    def named(self, slug: str) -> TicketLine | None: ...

    def put(self, ticket: TicketLine, column: str) -> str:
        """Move the ticket, and return its column's own name. It is safe to repeat."""

    def create(self, project: str, title: str, body: str, key: str) -> str:
        """Create a ticket from plain text, assigned to nobody, and return its slug."""

    def created(self, project: str, title: str, key: str, since: float) -> str | None:
        """The slug of the ticket that `create` may have made, or None if there is none."""
