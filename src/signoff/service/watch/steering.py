"""Giving a person's correction to work that is under way.

The thread's todo gives way to one with the new words, which carries on from the same job's edits.
That job's running round is then cancelled, so its next one starts at once.
"""

import json
from collections.abc import Sequence

from signoff.admission.cancel import cancel_job
from signoff.channels.sources import Words
from signoff.errors import SignoffError
from signoff.goals import todos
from signoff.jobs.asked import split_message
from signoff.service.watch import sorting, work
from signoff.service.watch.visit import Visit
from signoff.store import jobs
from signoff.store.db import Transaction


def steer(visit: Visit, words: Words, others: Sequence[Words] = ()) -> str | None:
    """Return what to tell the person, or None if the thread has no work under way.

    `others` has what the words point at. It is safe to repeat, until the caller marks the words.
    """
    key = f"steered:{words.id}"
    if not visit.has_heard(key):
        if not visit.row.is_busy or not visit.row.todo:
            return None
        said = f"{words.author} adds, and this goes over what came before: {words.text}"
        if others:
            said += f"\n\n{sorting.quotations(others)}"
        try:
            with visit.change(state="working", only_merges=False) as tx:
                visit.mark(tx, [key])
                _replace_todo(visit, tx, said)
        except SignoffError as error:
            if error.code != "text-too-large":
                raise
            return f"I cannot add that. {error.message}"
    for job in _overtaken(visit):
        cancel_job(visit.watch.home, visit.store, job)
    return f"The work {f'on {visit.row.slug} ' if visit.row.is_ticket else ''}goes on with that."


def _overtaken(visit: Visit) -> list[str]:
    """The jobs that still run for a todo which has given way.

    After a kill, the next todo may have started by now, with the same job or with another.
    """
    with visit.store.reading() as tx:
        every = todos.in_order(tx, str(visit.row.goal))
        dropped = {each.job for each in every if each.state == "dropped"}
        wanted = {each.job for each in every if each.state == "claimed"}
        return [row.id for row in jobs.unfinished(tx) if row.id in dropped - wanted]


def _replace_todo(visit: Visit, tx: Transaction, said: str) -> None:
    row = visit.row
    last = todos.find(tx, str(row.todo))
    details = json.loads(last.details)
    is_untold = last.state == "open" and not last.evidence
    earlier, red_checks = split_message(details.get("message") if is_untold else None)
    details["message"] = "\n\n".join(filter(None, [earlier, said, red_checks]))
    todos.drop(tx, last)
    todo = work.add_todo(visit, tx, f"{last.text}\n\n{said}", last.priority, details)
    todos.update(
        tx, todo, job=last.job, resume=int(bool(last.job and (last.resume or not is_untold)))
    )
    visit.set(task=f"{row.task}\n\n{said}")
