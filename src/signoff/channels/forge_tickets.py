"""A forge's issues, as a `TicketEditor`. Its columns are open, closed and Signoff's two labels."""

import re

from signoff.channels.base import Refused, digest
from signoff.channels.forge import LABELS, MARKER, SKEW, ForgeChannel
from signoff.channels.forge_pulls import LONGEST_TITLE
from signoff.channels.forge_replies import Issue
from signoff.channels.markdown import escaped, inert_title
from signoff.channels.sources import Move
from signoff.channels.ticket_editors import TicketLine
from signoff.words import iso

CLOSED = "closed?|done|finished|completed?|resolved"
STAGES: dict[Move, str] = {
    "open": "(re)?open(ed)?|to ?do|backlog",
    "active": "active|(in )?progress|doing",
    "review": "(in )?review",
}


class ForgeTickets:
    def __init__(self, forge: ForgeChannel) -> None:
        self.forge, self.api = forge, forge.api
        self.issues = f"{forge.root}/issues"

    def project_names(self) -> dict[str, str]:
        return {self.forge.repo: self.forge.repo}

    def assigned(self, project: str) -> list[TicketLine]:
        found = self.api.pages(Issue, self.issues, state="open", **self.forge.searches()[0])
        ours = (each for each in found if any(map(self.forge.is_me, each.assignees or [])))
        return [_line(each) for each in ours if each.pull_request is None]

    def named(self, slug: str) -> TicketLine | None:
        issue = self.forge.read_issue(slug) if re.fullmatch(r"#?[0-9]{1,18}", slug) else None
        return _line(issue) if issue and issue.pull_request is None else None

    def put(self, ticket: TicketLine, column: str) -> str:
        path = self.forge.issue_path(ticket.thread)
        if re.fullmatch(CLOSED, column, re.I):
            self.api.call(Issue, "PATCH", path, state="closed")
            return "closed"
        stage = next(
            (name for name, forms in STAGES.items() if re.fullmatch(forms, column, re.I)), None
        )
        if not stage:
            raise Refused(f"An issue can be open, active, in review or closed, and not `{column}`.")
        if ticket.column == "closed":
            self.api.call(Issue, "PATCH", path, state="open")
        self.forge.move(ticket.thread, stage)
        moved = self.named(ticket.thread)
        if not moved or moved.column != stage:
            raise Refused("Its label could not be set. Check the token's rights.")
        return stage

    def create(self, project: str, title: str, body: str, key: str) -> str:
        text = f"{escaped(body)}\n\n{MARKER.format(digest(key))}"
        title = inert_title(title)[:LONGEST_TITLE]
        return _line(self.api.call(Issue, "POST", self.issues, title=title, body=text)).slug

    def created(self, project: str, title: str, key: str, since: float) -> str | None:
        for each in self.api.pages(Issue, self.issues, state="all", since=iso(since - SKEW)):
            if self.forge.is_me(each.user) and MARKER.format(digest(key)) in (each.body or ""):
                return _line(each).slug
        return None


def _line(issue: Issue) -> TicketLine:
    labels = [label.name.lower() for label in issue.labels or []]
    stage = next((stage for stage, label in LABELS.items() if label in labels), "open")
    author = issue.user.login if issue.user and not issue.original_author else ""
    column = "closed" if issue.state == "closed" else stage
    return TicketLine(str(issue.number), f"#{issue.number}", issue.title, author, column)
