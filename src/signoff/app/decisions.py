"""Deciding on a job's work, in a goal or not. `service/decisions.py` has the rules.

`by` is who decides, and None is the local user. `seen` is the round or snapshot that the person
looked at: if the job has gone on since, nothing is decided and the error's code is `stale`.
"""

from collections.abc import Sequence

from signoff.app.session import up_to_date_store
from signoff.config.home import Home
from signoff.jobs.comments import LineComment
from signoff.service import decisions
from signoff.service.decided import Decided
from signoff.service.decisions import UNSEEN, Seen

__all__ = ["Decided", "LineComment", "Seen", "approve", "reject", "send_back"]


def approve(
    home: Home, job: str, note: str | None = None, *, by: str | None = None, seen: Seen = UNSEEN
) -> Decided:
    """Approve work in review. A goal's work starts to land, and any other can now be merged."""
    with up_to_date_store(home) as store:
        return decisions.decide(home, store, job, "approved", by, note, seen)


def reject(
    home: Home, job: str, note: str | None = None, *, by: str | None = None, seen: Seen = UNSEEN
) -> Decided:
    """Reject work in review.

    In a goal, a note sends the work back, and without one its todo waits to be retried or dropped.
    Outside a goal, the note is only recorded.
    """
    with up_to_date_store(home) as store:
        return decisions.decide(home, store, job, "rejected", by, note, seen)


def send_back(
    home: Home,
    job: str,
    note: str | None = None,
    *,
    by: str | None = None,
    seen: Seen = UNSEEN,
    comments: Sequence[LineComment] = (),
) -> Decided:
    """Have the job's agent carry on, whatever the verdict, with a note and comments on lines."""
    with up_to_date_store(home) as store:
        return decisions.send_back(home, store, job, by, note, seen, comments)
