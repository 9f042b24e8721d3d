"""What people have decided about a job's work, as its record shows it."""

import getpass
import os
from typing import Literal

from msgspec import Struct

from signoff.jobs.spec import Spec
from signoff.store import decisions, gates, jobs, summaries
from signoff.store.db import Transaction
from signoff.store.decisions import Action, Entry
from signoff.words import iso


class Decision(Struct, frozen=True):
    """A person's word on the work as it is now. It never changes the verdict."""

    action: Literal["approved", "rejected"]
    by: str | None
    at: str | None
    note: str | None


class PastDecision(Struct, frozen=True):
    """One entry of a job's history, which may be about work that has changed since."""

    action: Action
    by: str | None
    at: str | None
    note: str | None
    round: int | None
    snapshot: str | None


def local_user() -> str:
    """Who decides, when a face knows nobody else: the account that runs this process."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # in a container, an account may have no name
        return f"user {os.getuid()}"


def set_aside(
    tx: Transaction, job: str, how: Literal["dismissed", "applied"], by: str | None = None
) -> bool:
    """End a lone job's wait for a review, or for its merge. False if it did not wait."""
    if not (summaries.is_waiting(tx, job) or waits_for_merge(tx, job)):
        return False
    decisions.add(tx, how, by or local_user(), None, job=job, round_=jobs.get(tx, job).round)
    summaries.dismiss(tx, job)
    return True


def waits_for_merge(tx: Transaction, job: str) -> bool:
    """Whether the last word on a lone job's latest round is an approval."""
    round_ = jobs.get(tx, job).round
    return any(
        (last.action, last.round, last.gate) == ("approved", round_, None)
        for last in decisions.of_job(tx, job)[-1:]
    )


def history_of(entries: list[Entry], snapshots: dict[int, str | None]) -> list[PastDecision]:
    """`snapshots` has each round's, by its number."""
    return [
        PastDecision(
            action=each.action,
            by=each.person,
            at=iso(each.at),
            note=each.note,
            round=each.round,
            snapshot=snapshots.get(each.round or 0),
        )
        for each in entries
    ]


def standing_decision(
    history: list[PastDecision], rounds: list[jobs.RoundRow], snapshot: str | None
) -> Decision | None:
    """The last approval or rejection, if it was of this snapshot and no agent has worked since."""
    said = [each for each in history if each.action not in ("dismissed", "applied")]
    if not said or said[-1].snapshot != snapshot:
        return None
    last = said[-1]
    if any(row.kind == "resume" and row.number > (last.round or 0) for row in rounds):
        return None
    if last.action == "approved" or last.action == "rejected":
        return Decision(last.action, last.by, last.at, last.note)
    return None


def needs_review(
    tx: Transaction, row: jobs.JobRow, spec: Spec, history: list[PastDecision]
) -> bool:
    """Whether the job's verdict is `review`, and nobody has dealt with it yet."""
    if row.verdict != "review" or row.cleaned:
        return False
    if spec.lands:
        gate = gates.of_round(tx, row.lease)
        return gate is not None and gate.state == "open"
    if spec.publish and not spec.goal and spec.mode != "check":  # the Inbox lists only these
        return summaries.is_waiting(tx, row.id)
    return all(each.round != row.round for each in history)
