"""What a watch remembers about the judging of one pull request."""

from msgspec import Struct

from signoff.channels.directives import Directives


class Judgement(Struct, frozen=True, omit_defaults=True):
    """A new head, or another target branch, starts a new one. So nothing carries over."""

    head: str = ""
    base: str = ""
    stale: tuple[str, ...] = ()  # the comments and reviews that are not known to be about this
    reviews: tuple[str, ...] = ()  # those that have been seen, which can be for no later head
    is_asked_for: bool = False  # by an allowed person, as a stranger's code needs
    # The check, and what it is of.
    target: str = ""
    directives: Directives = Directives()
    job: str | None = None
    tries: int = 0
    started_at: float = 0  # of this head's last check
    is_running: bool = False
    # What came of it.
    accepted: str | None = None  # the last job that accepted this head, on any target
    misfits: bool = False  # it conflicts or fails only because the target has moved
    closes: bool = False  # merging it closes its ticket
    draft: bool | None = None  # what Signoff last made it; a person may have changed that
    shown: str = ""  # a hash of all that the forge was last told
