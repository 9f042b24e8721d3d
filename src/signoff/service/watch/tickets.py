"""Bringing our record of a ticket into line with the ticket as it now stands."""

import hashlib

from msgspec.structs import replace

from signoff.channels.checklists import criteria_in, without_ticks
from signoff.channels.directives import directives_in, only_directs
from signoff.channels.sources import Ticket, Words
from signoff.goals.watches import Stage, Thread
from signoff.service.watch import follow_ups, plain, pulls, questions, work
from signoff.service.watch.visit import Visit
from signoff.text import printable

NOTHING_ALLOWED = (
    "I take instructions only from the people on my list. One of them must say here what to do."
)


def reconcile(visit: Visit, ticket: Ticket | None) -> None:
    """Start, stop or restart work to match the ticket. None is a ticket that was deleted."""
    if ticket:
        visit.save(slug=ticket.slug, was_assigned=visit.row.was_assigned or ticket.is_assigned)
        labels = [name for name, by in ticket.directing.items() if visit.watch.allows(by)]
        texts = [each.text for each in _instructions(visit, ticket)]
        visit.save(directives=directives_in(texts, labels), criteria=tuple(criteria_in(texts)))
    giver = _giver(visit, ticket) if ticket and ticket.stage != "closed" else None
    if not (ticket and giver):
        _let_go(visit, None if ticket else "It was deleted, so its work was stopped.")
    elif _obeyed_stop(visit, ticket):
        visit.save(seen=ticket.stage)
    elif visit.row.state in ("working", "paused"):
        _while_unfinished(visit, ticket, giver)
    elif visit.row.state != "publishing":
        _when_finished(visit, ticket, giver)


def stage_for(row: Thread, progress: str | None) -> Stage | None:
    """Where the ticket should be. It becomes active when its first job starts to run."""
    has_begun = row.is_ticket and progress == "running" and not row.follow_ups
    return "active" if has_begun else row.stage


def move(visit: Visit, stage: Stage | None) -> None:
    thread, tracker = visit.row.thread, visit.watch.tracker
    if stage and stage != visit.row.moved:
        tracker.move(thread, stage)
        visit.save(stage=stage, moved=stage)
        reconcile(visit, tracker.ticket(thread))  # so we can tell if it is moved before a poll


def _let_go(visit: Visit, why: str | None) -> None:
    """Stop any work on a ticket that is closed, deleted or no longer ours."""
    if visit.row.state in ("working", "publishing", "paused"):
        work.stop(visit, why)
    elif visit.row.state == "idle" and visit.row.seen != "gone":
        work.stop(visit)  # with no forge, its goal is still open
    visit.save(seen="gone", stage=visit.row.moved)


def _obeyed_stop(visit: Visit, ticket: Ticket) -> bool:
    """Stop the work if an allowed person has just said so on the ticket."""
    orders = [each.id for each in visit.unheard(ticket.comments) if plain.is_stop(each.text)]
    if not orders:
        return False
    is_working = visit.row.is_busy
    if is_working:
        work.stop(visit)
    with visit.change() as tx:
        visit.mark(tx, orders)
        if is_working:
            visit.say(tx, f"reply:{orders[-1]}", "Stopped. Mention me here to start again.")
    return is_working


def _when_finished(visit: Visit, ticket: Ticket, giver: str) -> None:
    seen = visit.row.seen
    asked = [words for words in visit.unheard(ticket.comments) if _calls_on_us(words)]
    # On a forge, a ticket that is reopened or assigned to us again still has our old label.
    is_stale = seen == "gone" and visit.row.revision and visit.watch.is_on_forge
    if is_stale or (ticket.stage == "open" and seen != "open"):
        _begin(visit, ticket, giver)
    elif not asked:
        # With its revision kept up, only what is said after its pull request ends restarts it.
        revision = _revision(visit, ticket) if visit.row.pull else visit.row.revision
        visit.save(seen=ticket.stage, revision=revision)
    elif pull := pulls.open_pull(visit):
        visit.save(revision=_revision(visit, ticket))
        requests = follow_ups.sort_out(visit, asked, ticket.comments, pull, on_pull=False)
        if requests:
            follow_ups.follow_up(visit, requests)
    else:
        _begin(visit, ticket, giver)


def _calls_on_us(words: Words) -> bool:
    return words.is_addressed and not (plain.is_thanks(words.text) or only_directs(words.text))


def _while_unfinished(visit: Visit, ticket: Ticket, giver: str) -> None:
    row = visit.row
    with visit.store.reading() as tx:
        has_landed = work.todo_progress(tx, row) == "landed"
    if ticket.stage == "review" and "review" not in (row.seen, row.stage) and not has_landed:
        work.stop(visit)  # a person has moved it on
    elif _took_answer(visit, ticket) or not _is_edited(visit, ticket):
        visit.save(revision=_revision(visit, ticket))
    else:
        if row.state == "working" and not row.follow_ups:
            work.take_back(visit)  # so that its job gets the newest words
        if visit.row.state == "paused":
            _begin(visit, ticket, giver)
    visit.save(seen=ticket.stage)


def _took_answer(visit: Visit, ticket: Ticket) -> bool:
    """Give new comments to an agent that has asked, unless the ticket was edited as well."""
    with visit.store.reading() as tx:
        if not questions.open_question(tx, visit.row):
            return False
    new = visit.unheard(ticket.comments)
    before = replace(ticket, comments=[each for each in ticket.comments if each not in new])
    if _is_edited(visit, before) and not visit.row.follow_ups:
        return False
    return questions.take_answer(visit, new, revision=_revision(visit, ticket))


def _begin(visit: Visit, ticket: Ticket, giver: str) -> None:
    if not visit.watch.config.writes_code or visit.is_muted():
        return
    pulls.open_pull(visit)  # if that has ended, this round needs a branch of its own
    said = _instructions(visit, ticket)
    fields: dict[str, object] = {
        "stage": None,
        "moved": None,
        "revision": _revision(visit, ticket),
        "seen": ticket.stage,
        "was_assigned": ticket.is_assigned,
    }
    heard = [each.id for each in said]
    order = ticket.priority, ticket.opening.at
    if said:
        criteria = criteria_in(each.text for each in said)
        work.begin(visit, _task(ticket, said), giver, heard, order, criteria, **fields)
    else:
        work.turn_down(visit, NOTHING_ALLOWED, heard, **fields)


def _giver(visit: Visit, ticket: Ticket) -> str | None:
    """The allowed person who assigned it to us, or mentioned us since it was last taken away."""
    assigner = ticket.assigned_by or ticket.opening.author
    if ticket.is_assigned and visit.watch.allows(assigner):
        return assigner
    mentions = [each for each in _instructions(visit, ticket) if each.is_addressed]
    if visit.row.was_assigned and not ticket.is_assigned:
        mentions = visit.unheard(mentions)
    return mentions[-1].author if mentions else None


def _instructions(visit: Visit, ticket: Ticket) -> list[Words]:
    comments = (each for each in ticket.comments if not plain.is_stop(each.text))
    return list(filter(visit.watch.heeds, [ticket.opening, *comments]))


def _task(ticket: Ticket, said: list[Words]) -> str:
    first = f"{ticket.title}\n\n{said[0].text}" if said[0] is ticket.opening else said[0].text
    return "\n\n".join([first.strip(), *(f"{each.author} adds: {each.text}" for each in said[1:])])


def _revision(visit: Visit, ticket: Ticket) -> str:
    """A hash of what allowed people have asked for, to tell when they change it.

    Our own comments and strangers' are left out, and so is which boxes are ticked.
    """
    said = _instructions(visit, ticket)
    return _hash(without_ticks(_task(ticket, said)) if said else "", said, ticket)


def _is_edited(visit: Visit, ticket: Ticket) -> bool:
    """Whether the ticket asks for something else than when its revision was stored.

    Release 0.1 stored a hash of the task as it was written, ticks and all. That task is the present
    one or, if a box has been ticked since, the one that the thread has kept.
    """
    said = _instructions(visit, ticket)
    task = _task(ticket, said) if said else ""
    wordings = [without_ticks(task), task]
    if without_ticks(visit.row.task) == without_ticks(printable(task)):
        wordings.append(visit.row.task)
    return visit.row.revision not in [_hash(each, said, ticket) for each in wordings]


def _hash(task: str, said: list[Words], ticket: Ticket) -> str:
    """It is stored, so the formula must not change: every unfinished ticket would look edited."""
    parts = (said and task, len(said), ticket.priority)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
