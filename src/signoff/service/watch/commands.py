"""What people can ask in chat with no model involved.

A watch's `allow` list gives no right to anything else in the store, so each command reaches only
that watch's own threads, goals and gates.
"""

import re
from itertools import takewhile
from typing import Any

from signoff.admission.cancel import cancel_job
from signoff.admission.roles import models_of
from signoff.agents.drivers import choose_agent
from signoff.channels.sources import Words
from signoff.errors import SignoffError
from signoff.goals import gates, watches
from signoff.goals import goal as goals
from signoff.goals.status import attention_for_watch
from signoff.service.decisions import answer_gate
from signoff.service.watch import errands, questions, work
from signoff.service.watch.visit import Visit, visiting
from signoff.service.watch.watch import Watch
from signoff.store import gates as stored_gates
from signoff.store import jobs
from signoff.store.db import Transaction
from signoff.words import few, headline

COMMAND = re.compile(
    r"(?i)\s*/?(?:(help|status|pending|tickets)(?: tickets)?|(stop)(?: +(\S*\d+))?"
    r"|(model)(?: +((?:chat +)?\S+?))?)?[.?!\s]*"
)
ANSWER = re.compile(r"(?i)\s*/?(approve|reject) +(g\d+)\b(?:[.?!:,]+(?!\S))?")  # a note may follow
ASSIGNED = re.compile(
    r"(?i)\s*/?(?:assigned|(?:what|which)(?: tickets| issues)?(?: is| are|['\u2019]s)"
    r"(?: currently)? assigned to you)[.?!\s]*"
)
HELP = """\
Ask a question, and I answer from the code, with citations that I have checked.
Ask for a change, or start with "do:", and I make it and prove it. You can correct me as I work.
I can also create, move and comment on tickets.
Commands: status, assigned, pending, stop [TICKET], model [chat] [NAME], approve GATE, reject GATE.\
"""
LISTED = 15


def parse(text: str) -> tuple[str, str] | None:
    """The command's name and its argument, or None if the text is no command."""
    if ASSIGNED.fullmatch(text):
        return "assigned", ""
    found = ANSWER.match(text)
    if found:
        return found[1].lower(), f"{found[2]} {text[found.end() :].strip()}".strip()
    found = COMMAND.fullmatch(text) if len(text) <= 2000 else None
    if not found:
        return None
    name, argument, *_ = [*filter(None, found.groups()), "", ""]
    return name.lower() or "help", argument


def obey(visit: Visit, words: Words, name: str, argument: str) -> None:
    if name == "stop":
        return reply(visit, words, stop(visit, words, argument))
    if name == "assigned":
        return reply(visit, words, errands.assigned(visit.watch))
    try:
        if name in ("approve", "reject"):
            return reply(visit, words, _answer_gate(visit, words.author, name, argument))
        with visit.change() as tx:
            visit.mark(tx, [words.id])
            visit.say(tx, f"reply:{words.id}", _carry_out(visit, tx, name, argument))
    except SignoffError as error:
        if error.exit_code != SignoffError.exit_code:
            raise
        reply(visit, words, error.message)
    return None


def reply(visit: Visit, words: Words, text: str, **fields: Any) -> None:
    with visit.change(**fields) as tx:
        visit.mark(tx, [words.id])
        visit.say(tx, f"reply:{words.id}", text)


def waiting(visit: Visit) -> list[tuple[Words, float]]:
    """The thread's messages that are not handled yet, each with the time that it was heard."""
    with visit.store.reading() as tx:
        found = watches.unhandled(tx, visit.watch.name)
    return [pair for pair in found if pair[0].thread == visit.row.thread]


def _carry_out(visit: Visit, tx: Transaction, name: str, argument: str) -> str:
    if name == "model":
        return _model(visit, tx, argument.split())
    if name == "help":
        return HELP
    return _status(visit.watch, tx, only_tickets=name != "status")


def _answer_gate(visit: Visit, person: str, verb: str, argument: str) -> str:
    """Answer one of this watch's gates. Any other gets the same reply as one that is unknown."""
    gate_id, _, note = argument.partition(" ")
    with visit.store.reading() as tx:
        gate = stored_gates.lookup(tx, gate_id)
        is_ours = gate and watches.owns(visit.watch.name, goals.find(tx, gate.goal))
    if not is_ours:
        return f"I have no gate `{gate_id}`. `status` lists my open ones."
    state: gates.Answer = "approved" if verb == "approve" else "rejected"
    return answer_gate(visit.watch.home, visit.store, gate_id, state, person, note).text


def _status(watch: Watch, tx: Transaction, *, only_tickets: bool) -> str:
    lines = [
        f"{row.slug} is {_doing(tx, row)}: {headline(watch.redact(row.task))}"
        for row in watches.active(tx, watch.name)
        if row.state != "idle" and (row.is_ticket or not only_tickets)
    ]
    for item in [] if only_tickets else attention_for_watch(tx, watch.name, watch.redact):
        lines.append(f"Needs a person: {item.id or item.goal or ''} {headline(item.text, 150)}")
    return "\n".join(few(lines, LISTED)) or "Nothing is pending."


def _doing(tx: Transaction, row: watches.Thread) -> str:
    if questions.open_question(tx, row):
        return "waiting for an answer"
    states = {"publishing": "waiting for leave to publish", "review": "in review"}
    return states.get(row.state) or work.todo_progress(tx, row) or row.state


def _model(visit: Visit, tx: Transaction, words: list[str]) -> str:
    """Show or change the model for code or for chat.

    Only a model that the config lists can be chosen, since the choice decides what jobs cost.
    """
    watch = visit.watch
    is_chat = words[:1] == ["chat"]
    what = "chat" if is_chat else "code"
    wanted = words[1:] if is_chat else words
    options = watch.options(tx, None, chat=is_chat)
    _, agent = choose_agent(watch.user, options.get("agent"))
    choices = [*models_of(agent), "default"]
    if not wanted:
        using = options.get("model") or agent.model or "the agent's own model"
        return f"For {what} I use {using}. The choices are: {', '.join(choices)}."
    model = wanted[0]
    if model not in choices:
        return f"That is not among the agent's `models`: {', '.join(choices)}."
    column = "chat_model" if is_chat else "model"
    watches.update(tx, watch.name, **{column: None if model == "default" else model})
    return f"New {what} jobs use {model}."


def _stop_here(visit: Visit, words: Words) -> str:
    """Stop this conversation's work, and drop the earlier requests that still wait."""
    row = visit.row
    earlier = [each.id for each, _ in takewhile(lambda pair: pair[0] != words, waiting(visit))]
    is_working = row.is_busy
    key = f"stopping:{words.id}"  # after a crash, the reply is still the right one
    if earlier or is_working:
        with visit.change() as tx:
            visit.mark(tx, [key])
    if row.asking in earlier:
        with visit.store.reading() as tx:
            job = jobs.find(tx, row.job)
        if job:
            cancel_job(visit.watch.home, visit.store, job.id)
    with visit.change(asking=None if row.asking in earlier else row.asking) as tx:
        visit.mark(tx, earlier)
    if is_working:
        work.stop(visit)
    return "Stopped." if visit.has_heard(key) else "Nothing is running here."


def stop(visit: Visit, words: Words, slug: str) -> str:
    """Stop the work of this conversation, or of the ticket `slug`, and return the reply.

    A ticket stays stopped until it is assigned to us anew, or we are mentioned on it.
    """
    if not slug:
        return _stop_here(visit, words)
    with visit.store.reading() as tx:
        active = watches.active(tx, visit.watch.name)
    wanted = slug.lstrip("#").lower()
    named = [each for each in active if each.is_ticket and each.slug.lstrip("#").lower() == wanted]
    if len(named) != 1 or not named[0].is_busy:
        return f"I am not working on exactly one ticket {slug}."
    with visiting(visit.watch, visit.store, named[0].thread) as theirs:
        work.stop(theirs)
    return f"I have stopped {named[0].slug}."
