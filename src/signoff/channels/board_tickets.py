"""A board's tickets, as a `TicketEditor`."""

import re

from signoff.channels import chats
from signoff.channels.base import Refused, Unclear
from signoff.channels.board import ACTIVE, AUTHOR, REVIEW, Board, inert, stage_of, ticket_ids
from signoff.channels.board_replies import id_of, inside, slug_of
from signoff.channels.chats import Json
from signoff.channels.ticket_editors import TicketLine

# A person may name a column by what it means. Cancelled is finished too, but is not done.
MEANINGS = (r"\b(done|completed?|closed?|resolved|finished)\b", REVIEW, ACTIVE)


class BoardTickets:
    def __init__(self, board: Board) -> None:
        self.board = board

    def project_names(self) -> dict[str, str]:
        return self.board.project_names()

    def assigned(self, project: str) -> list[TicketLine]:
        ours = {name: it for name, it in self.board.tasks(project).items() if self.board.owns(it)}
        columns = self.board.columns(project) if ours else {}
        lines = (_line(thread, task, columns) for thread, task in ours.items())
        return [each for each in lines if stage_of(each.column) != "closed"]

    def named(self, slug: str) -> TicketLine | None:
        """A project that fails matters only if no other has the ticket."""
        found, failures = [], []
        for project in self.board.projects():
            try:
                tasks = self.board.tasks(project).items()
            except Unclear as error:
                failures.append(error)
                continue
            fits = (pair for pair in tasks if slug_of(pair[1]).casefold() == slug.casefold())
            found += [_line(thread, task, self.board.columns(project)) for thread, task in fits]
        if len(found) > 1:
            raise Refused(f"More than one ticket is called {slug}.")
        if failures and not found:
            raise failures[0]
        return found[0] if found else None

    def put(self, ticket: TicketLine, column: str) -> str:
        where = ticket_ids(ticket.thread)
        columns = self.board.columns(str(where["project_id"]))
        wanted = re.sub(r"[\W_]+", " ", column).lower().strip()
        fit = [number for number, name in columns.items() if name.strip() == wanted]
        meaning = next((each for each in MEANINGS if re.search(each, wanted)), None)
        if meaning and not fit:
            fit = [number for number, name in columns.items() if re.search(meaning, name)]
            fit = [number for number in fit if wanted in columns[number]] or fit
        if len(fit) != 1:
            raise Refused(f"`{column}` is not one of its columns: {', '.join(columns.values())}.")
        if ticket.column != columns[fit[0]]:
            self.board.tools.call("update_ticket", type_id=fit[0], **where)
        return columns[fit[0]]

    def create(self, project: str, title: str, body: str, key: str) -> str:
        tools = self.board.tools
        tool = "create_task" if tools.has("create_task") else "create_ticket"
        first = next(iter(self.board.columns(project)), None)
        text = chats.mark(key) + inert(body)
        fields = {"project_id": project, "title": inert(title), "description": text}
        task = inside(tools.call(tool, first_type_id=first, **fields), "ticket", "task")
        return str(task.get("slug") or title)

    def created(self, project: str, title: str, key: str, since: float) -> str | None:
        """A list may leave descriptions out, so each ticket with that title is read."""
        for thread, task in self.board.tasks(project).items():
            if str(task.get("title")).strip() == inert(title):
                text = self.board.task(thread).get("description")
                if chats.mark(key) in str(text):
                    return slug_of(task)
        return None


def _line(thread: str, task: Json, columns: dict[str, str]) -> TicketLine:
    author = id_of(task, *AUTHOR, "reporter")
    column = columns.get(id_of(task, "type"), "")
    return TicketLine(thread, slug_of(task), str(task.get("title") or ""), author, column)
