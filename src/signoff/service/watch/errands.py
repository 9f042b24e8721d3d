"""Tickets in chat: saying which are ours, and creating, moving or commenting on one.

The chat agent only words the request, in one line. Signoff checks that line and makes the call.
"""

import re

from msgspec.structs import replace

from signoff.channels.base import ChannelError, NotSent, Refused, Unclear
from signoff.channels.forge import ForgeChannel
from signoff.channels.forge_tickets import ForgeTickets
from signoff.channels.sources import Words
from signoff.channels.ticket_editors import TicketEditor, TicketLine
from signoff.delivery import sender
from signoff.goals import watches
from signoff.goals.understanding import Understanding
from signoff.service.watch import plain, sorting
from signoff.service.watch.visit import Visit
from signoff.service.watch.watch import Watch
from signoff.store import outbox
from signoff.store.db import Transaction
from signoff.words import cut, few, flat, headline

LISTED = 30
TRIES = 3
BODY_LENGTH = 3500  # boards take less than forges
LINE = re.compile(r"(?i)`?(create|move|comment)\b(?: (?:in|on)\b)? ?([^:]*): *(.+?)`?")
FORMS = """\
A request to create, move or comment on a ticket is a `change`. For it, add one of these lines, \
and the call is made for you: `TICKET: create PROJECT: <title>`, `TICKET: move SLUG: <column>` \
or `TICKET: comment SLUG: <text>`. To close one, move it to done. The projects are: {projects}."""
UNCLEAR = "I could not tell what to do with which ticket. Name one, and what to do with it."


def editor_of(watch: Watch) -> TicketEditor | None:
    """The tickets that the watch's conversations reach, if there are any."""
    tracker = watch.tickets
    if not tracker:
        return None
    if isinstance(tracker, ForgeChannel):
        return ForgeTickets(tracker)
    from signoff.channels.board import Board  # late: MCP is slow to import
    from signoff.channels.board_tickets import BoardTickets

    return BoardTickets(tracker) if isinstance(tracker, Board) else None


def assigned(watch: Watch) -> str:
    """The tickets that are assigned to us right now, for people."""
    editor = editor_of(watch)
    if not editor:
        return "I have no tickets here. `status` lists the work that is under way."
    tickets, gaps = _read(editor)
    lines = [
        f"{each.slug} ({each.column}): {headline(watch.redact(each.title), 100)}"
        for each in tickets
    ]
    return "\n".join([*few(lines, LISTED), *gaps]) or "Nothing is assigned to me."


def facts(watch: Watch) -> list[str]:
    """The same for the chat agent, without strangers' words, and how it can ask for a call."""
    editor = editor_of(watch)
    if not editor:
        return []
    tickets, gaps = _read(editor)
    lines = [_for_the_agent(watch, each) for each in tickets]
    found = [f"The tickets assigned to you now: {'; '.join(few(lines, LISTED)) or 'none'}.", *gaps]
    try:
        names = ", ".join(few(list(editor.project_names().values()), LISTED))
    except ChannelError:
        names = "unknown"
    return found if watch.config.chat_only else [*found, FORMS.format(projects=names)]


def is_settling(tx: Transaction, understood: Understanding) -> bool:
    """Whether a call may have arrived so lately that the service does not show it yet."""
    return understood.tried_at <= tx.now < understood.tried_at + sender.SETTLE


def run(visit: Visit, words: Words, understood: Understanding, others: tuple[Words, ...]) -> None:
    """Make the call that the chat agent has worded, and say so. It is safe to repeat."""
    editor = editor_of(visit.watch)
    found = LINE.fullmatch(understood.ticket)
    if visit.watch.config.chat_only or not editor:
        return _reply(visit, words, "I change no tickets here.")
    if not found:
        return _reply(visit, words, UNCLEAR)
    with visit.store.reading() as tx:
        if is_settling(tx, understood):
            return None
    verb, name, text = found[1].lower(), found[2].strip(" `"), visit.watch.redact(found[3])
    tried = _note_try(visit, words, understood)
    try:
        if verb == "create":
            body = _signed(visit, words, words.text, others)
            title = headline(text, 200)
            slug = _create(visit, editor, words, understood, name, title, body)
            return _reply(visit, words, f"I have created {slug}: {title}", slug)
        ticket = _ticket(visit, editor, words, name)
        if verb == "move":
            column = editor.put(ticket, text)
            return _reply(visit, words, f"I have moved {ticket.slug} to {column}.", ticket.slug)
        return _comment(visit, words, ticket, text, others)
    except Refused as error:
        return _reply(visit, words, f"I cannot do that. {error}")
    except (NotSent, Unclear) as error:
        if tried.tries <= TRIES:
            raise
        return _reply(visit, words, f"I cannot tell whether that was done. Please look. {error}")


def _for_the_agent(watch: Watch, ticket: TicketLine) -> str:
    line = f"{flat(ticket.slug)[:40]} ({ticket.column})"
    if watch.allows(ticket.author):
        return f"{line} {headline(ticket.title, 100)!r}"
    return f"a ticket ({ticket.column})" if ticket.slug == ticket.title else line


def _read(editor: TicketEditor) -> tuple[list[TicketLine], list[str]]:
    """Our tickets, and a sentence for each project that could not be read."""
    tickets, gaps = [], []
    try:
        projects = editor.project_names()
    except ChannelError as error:
        return [], [f"The tickets cannot be read just now. {error}"]
    for project, name in projects.items():
        try:
            tickets += editor.assigned(project)
        except ChannelError:
            gaps.append(f"The tickets of project {name} cannot be read just now.")
    return tickets, gaps


def _note_try(visit: Visit, words: Words, understood: Understanding) -> Understanding:
    """Stored before any call, so that a later try looks first, and no other watcher calls."""
    with visit.change() as tx:
        tried = replace(understood, tries=understood.tries + 1, tried_at=tx.now)
        visit.set(understood=visit.row.understood | {words.id: tried})
    return tried


def _create(
    visit: Visit,
    editor: TicketEditor,
    words: Words,
    before: Understanding,
    name: str,
    title: str,
    body: str,
) -> str:
    """Return the new ticket's slug."""
    projects = editor.project_names()
    fit = [key for key, each in projects.items() if name.casefold() in (key, each.casefold())]
    fit = list(projects) if len(projects) == 1 else fit
    if len(fit) != 1:
        raise Refused(f"Say in which project: {', '.join(few(list(projects.values()), LISTED))}.")
    key = f"{visit.watch.name}:{words.id}"
    slug = editor.created(fit[0], title, key, words.at) if before.tries else None
    if not slug and before.tries >= TRIES:
        raise Refused(f"The call has failed {TRIES} times. {visit.row.hiccup or ''}".strip())
    return slug or editor.create(fit[0], title, body, key)


def _ticket(visit: Visit, editor: TicketEditor, words: Words, slug: str) -> TicketLine:
    """The ticket, if a person here has named it or it is ours. An agent cannot pick another."""
    ticket = editor.named(slug) if slug else None
    if not ticket:
        raise Refused(f"I see no ticket `{slug}`.")
    is_anothers = _is_anothers(visit, ticket)
    if is_anothers and not visit.watch.config.tickets:
        fix = "To reach it from here, set `tickets` in this watch's config."
        raise Refused(f"{ticket.slug} is in another watch's hands. {fix}")
    earlier = (each for each in visit.row.history if not each.startswith(sorting.ANSWERED))
    is_named = re.search(plain.ticket_pattern(ticket.slug), "\n".join([words.text, *earlier]))
    if not is_named and (is_anothers or ticket not in _read(editor)[0]):
        raise Refused("Name the ticket, since it is not one of mine.")
    return ticket


def _is_anothers(visit: Visit, ticket: TicketLine) -> bool:
    """Whether another watch has taken it up. A move would stop or restart that one's work."""
    watch = visit.watch
    others = [
        name
        for name, each in watch.user.watch.items()
        if name != watch.name and each.channel == watch.tickets_name
    ]
    with visit.store.reading() as tx:
        return any(watches.thread(tx, name, ticket.thread).seen != "gone" for name in others)


def _comment(
    visit: Visit, words: Words, ticket: TicketLine, text: str, others: tuple[Words, ...]
) -> None:
    """The outbox posts it, and so sees to it that this happens once."""
    watch = visit.watch
    body = _signed(visit, words, text, others)
    with visit.change() as tx:
        outbox.add(tx, f"{watch.name}:comment:{words.id}", watch.tickets_name, body, ticket.thread)
        visit.mark(tx, [words.id])
        visit.say(tx, f"reply:{words.id}", f"I am posting this on {ticket.slug}: {text}")


def _signed(visit: Visit, words: Words, text: str, others: tuple[Words, ...]) -> str:
    whole = visit.watch.redact("\n\n".join([text, *sorting.quoted(others)]))
    return f"{cut(whole, BODY_LENGTH)}\n\nAsked for in chat by {words.author}."


def _reply(visit: Visit, words: Words, text: str, slug: str = "") -> None:
    history = (*visit.row.history, f"{words.author} asked: {cut(words.text, 500)}")
    if slug:  # so that "close it" can follow
        history = (*history, f"That is done. The ticket is {slug}.")
    with visit.change(history=history[-sorting.REMEMBERED :]) as tx:
        visit.mark(tx, [words.id])
        visit.say(tx, f"reply:{words.id}", text)
