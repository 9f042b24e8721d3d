"""A conversation: commands are obeyed at once, and the rest is sorted, and then acted on."""

import re
from functools import partial

from msgspec.structs import replace

from signoff.channels.sources import Words
from signoff.goals import watches
from signoff.goals.understanding import Understanding
from signoff.goals.watches import Thread
from signoff.service.watch import (
    commands,
    errands,
    follow_ups,
    plain,
    questions,
    sorting,
    steering,
    surroundings,
    work,
)
from signoff.service.watch.visit import Visit, visiting
from signoff.service.watch.watch import Watch
from signoff.store.db import Store, Transaction

NOTHING_ABOVE = "I can read nothing in this thread for that to refer to. Say what to change."
WHICH_WORK = (
    "I cannot tell which work that is for, so I have left all of it alone. Name one ticket, at the "
    "start, or name none if you mean this thread's work."
)


def hear(watch: Watch, store: Store, words: Words) -> None:
    """Store a message for `converse` to deal with. One from a stranger or a bot is not stored."""
    if watch.heeds(words):
        with store.transaction() as tx:
            row = watches.thread(tx, watch.name, words.thread)
            if words.is_addressed or (row.version and words.at >= row.joined_at):
                watches.hear(tx, watch.name, words.thread, words.id, words)
            if words.is_addressed and not row.version:
                watches.save(tx, replace(row, joined_at=words.at))


def converse(visit: Visit) -> None:
    """Deal with each message in the thread that has not been handled yet, in order.

    While the chat agent reads one, only commands and answers to the author's question pass it.
    """
    is_behind = False
    for words, heard_at in commands.waiting(visit):
        command = _command(words)
        with visit.store.reading() as tx:
            is_answer = _is_answer(tx, visit.row, words, heard_at)
        if not (command == ("stop", "") or _is_taken_up(visit.row, words)) and visit.is_muted():
            _pass_over(visit, words)
        elif command:
            commands.obey(visit, words, *command)
        elif is_answer:
            questions.take_answer(visit, [words])
        elif not is_behind:
            context = partial(_context, visit, words)
            understood = sorting.sort(visit, words, context, heard_at=heard_at)
            if understood:
                _act(visit, words, understood)
            is_behind = not understood


def is_due(tx: Transaction, row: Thread, words: Words, heard_at: float) -> bool:
    """Whether these words can be taken further now."""
    if _command(words) or _is_answer(tx, row, words, heard_at):
        return True
    if row.asking and not sorting.has_ended(tx, row):
        return False
    understood = row.understood.get(words.id)
    if understood and errands.is_settling(tx, understood):
        return False
    return not (row.is_busy and watches.has_heard(tx, row.watch, _told(words)))


def _command(words: Words) -> tuple[str, str] | None:
    return ("stop", "") if plain.is_stop(words.text) else commands.parse(words.text)


def _is_taken_up(row: Thread, words: Words) -> bool:
    return words.id == row.asking or words.id in row.understood


def _is_answer(tx: Transaction, row: Thread, words: Words, heard_at: float) -> bool:
    """Whether the thread's agent waits for an answer, and had asked by the time `heard_at`."""
    gate = questions.open_question(tx, row)
    return gate is not None and heard_at > gate.opened_at and not _is_taken_up(row, words)


def _context(visit: Visit, words: Words) -> sorting.Context:
    earlier = [f"Earlier in this thread, {each}" for each in surroundings.by_allowed(visit, words)]
    is_about_code = plain.is_order(words.text) or plain.is_imperative(words.text)
    tickets = [] if is_about_code else surroundings.tickets(visit, words)
    return sorting.Context((*earlier, *tickets), surroundings.by_others(visit, words))


def _act(visit: Visit, words: Words, understood: Understanding) -> None:
    others = surroundings.by_others(visit, words) if understood.points else ()
    if understood.intent == "answer" and not understood.text:
        _pass_over(visit, words)
    elif understood.intent == "answer":
        commands.reply(visit, words, understood.text)
    elif understood.intent == "stop":
        commands.reply(visit, words, _saying(understood, _stop(visit, words)))
    elif understood.ticket:
        errands.run(visit, words, understood, others)
    elif not visit.watch.config.writes_code:
        commands.reply(visit, words, "I only answer questions here, and change no code.")
    elif not (understood.intent == "steer" and _steered(visit, words, understood, others)):
        _change(visit, words, understood, others)


def _stop(visit: Visit, words: Words) -> str:
    meant = _thread_meant(visit, words)
    if not meant:
        return WHICH_WORK
    return commands.stop(visit, words, meant.slug if meant.is_ticket else "")


def _steered(
    visit: Visit, words: Words, understood: Understanding, others: tuple[Words, ...]
) -> bool:
    """Steer the ticket that the words name, or else this thread's work. False with no work."""
    meant = _thread_meant(visit, words)
    done: str | None
    if not meant:
        done = WHICH_WORK
    elif meant.is_ticket:
        with visiting(visit.watch, visit.store, meant.thread) as theirs:
            done = steering.steer(theirs, words, others)
        done = done or f"I am not working on {meant.slug} now. Say that on the ticket itself."
    else:
        done = steering.steer(visit, words, others)
    if done:
        commands.reply(visit, words, _saying(understood, done))
    return bool(done)


def _change(
    visit: Visit, words: Words, understood: Understanding, others: tuple[Words, ...]
) -> None:
    row, text = visit.row, plain.without_order(words.text)
    if row.is_busy:
        return _tell(visit, words, _saying(understood, "I will do that after the work in hand."))
    earlier = [*surroundings.by_allowed(visit, words), *row.history]
    if plain.is_only_pointer(words.text) and not (earlier or others or row.task):
        return commands.reply(visit, words, NOTHING_ABOVE)
    sorting.show_work(visit, words)
    if row.state == "review":
        untold = Understanding("change") if visit.has_heard(_told(words)) else understood
        whole = replace(words, text=_with_earlier(words.text, earlier))
        follow_ups.follow_up(visit, [follow_ups.Request(whole, untold, others)])
        return _pass_over(visit, words) if visit.was_muted else None
    if understood.text:
        _tell(visit, words, _saying(understood, "I am on it."))
    if row.state == "paused" and row.task:
        text = f"{row.task}\n\n{words.author} adds: {text}"
    elif understood.intent == "steer" and row.task:  # the work that it corrects has just ended
        earlier.append(f"The last request was: {row.task}")
    parts = [_with_earlier(text, earlier)]
    if others:
        parts.append(sorting.quotations(others))
    return work.begin(visit, "\n\n".join(parts), words.author, [words.id], (2, words.at), [])


def _with_earlier(text: str, earlier: list[str]) -> str:
    return "\n\n".join([text, "Said earlier in this thread:", *earlier]) if earlier else text


def _thread_meant(visit: Visit, words: Words) -> Thread | None:
    """The ticket in hand that the words name, or else this conversation. None if that is unclear.

    While the conversation has work of its own, a name that does not lead may be only an aside.
    """
    with visit.store.reading() as tx:
        rows = [each for each in watches.active(tx, visit.watch.name) if each.is_ticket]
    named = [each for each in rows if re.search(plain.ticket_pattern(each.slug), words.text)]
    if not named:
        return visit.row
    lead = r"\W*(?i:(?:for|on|in) )?"
    is_leading = re.match(lead + plain.ticket_pattern(named[0].slug), words.text)
    is_clear = len(named) == 1 and (is_leading or not visit.row.is_busy)
    return named[0] if is_clear else None


def _saying(understood: Understanding, text: str) -> str:
    return f"{sorting.heard_as(understood)}\n{text}".strip()


def _tell(visit: Visit, words: Words, text: str) -> None:
    """Say once what becomes of a request, which stays unhandled."""
    if not visit.has_heard(_told(words)):
        with visit.change() as tx:
            visit.mark(tx, [_told(words)])
            visit.say(tx, _told(words), text)


def _told(words: Words) -> str:
    return f"told:{words.id}"


def _pass_over(visit: Visit, words: Words) -> None:
    with visit.change() as tx:
        visit.mark(tx, [words.id])
