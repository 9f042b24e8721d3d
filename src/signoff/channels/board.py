"""A board over MCP. A thread is `CHANNEL`, `CHANNEL/MESSAGE`, `#name` or `ticket:PROJECT/ID`."""

import copy
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from threading import Event

from signoff.channels import chats
from signoff.channels.base import Gone, Post, Refused, Unclear, digest
from signoff.channels.board_replies import id_of, inside, is_bot, slug_of, text_of, time_of
from signoff.channels.board_tools import Tools
from signoff.channels.chats import Json
from signoff.channels.sources import Move, Stage, Ticket, Words, priority
from signoff.channels.split import split
from signoff.config.channels import ChannelConfig

TICKET = re.compile(r"ticket:([\w-]+)/([\w-]+)")
CLOSED = r"\b(done|completed?|closed|cancell?ed|archived|resolved)\b"
REVIEW = r"\b(review|test(ing)?|qa|quality assurance|verification|approval)\b"
ACTIVE = r"\b(progress|doing|active|working|wip)\b"
AUTHOR = ("author", "user", "sender", "created_by", "creator")
MARKED = f"[{chats.UNSEEN}]{{{chats.MARK_SIZE}}}"  # how our own posts start


class Board:
    def __init__(self, config: ChannelConfig) -> None:
        self.config, self.tools = config, Tools(config)
        self._only: tuple[str, ...] = ()
        self._taken: tuple[str, ...] = ()
        self._views: dict[object, Board] = {}

    def within(self, only: tuple[str, ...], taken: tuple[str, ...]) -> "Board":
        view = copy.copy(self)
        view._only, view._taken = only, taken
        return self._views.setdefault((only, taken), view)

    def parts(self, text: str) -> list[str]:
        return split(text, 3900, inert)

    def send(self, post: Post) -> str:
        thread = post.thread or ""
        slug = ""
        with chats.in_time():
            if self._takes_comments(thread):
                tool, where = "comment_ticket", ticket_ids(thread)
            else:
                if TICKET.fullmatch(thread):
                    slug = f"{slug_of(self.task(thread))[:60]}: "
                tool, where = "post_message", self._place(thread)
        answer = self.tools.call(tool, text=chats.mark(post.key) + slug + post.text, **where)
        return _receipt(inside(answer, "message", "comment"))

    def find(self, post: Post, since: float) -> str | None:
        thread = post.thread or ""
        failure = None
        if self._takes_comments(thread):
            said = self.task(thread).get("comments")
            if not isinstance(said, list):
                raise Refused("The board does not show a ticket's comments.")
        elif (place := self._place(thread))["parent_id"]:
            said = self._feed(f"{place['channel_id']}/{place['parent_id']}")
        else:
            said = []
            for project in [place["project_id"]] if place["project_id"] else self.projects():
                try:
                    said += self._feed(project)
                except (Refused, Unclear) as error:
                    failure = error
        found = [each for each in said if text_of(each).startswith(chats.mark(post.key))]
        if failure and not found:
            raise failure
        return _receipt(found[0]) if found else None

    def projects(self) -> list[str]:
        return list(self.project_names())

    def project_names(self) -> dict[str, str]:
        """The projects in view, by id."""
        rows = self.tools.rows("list_projects", "projects")
        names = {
            str(row["id"]): str(row.get("name") or row.get("title") or row["id"]) for row in rows
        }

        def ids_of(name: str) -> list[str]:
            called = [key for key, each in names.items() if each.casefold() == name.casefold()]
            return [name] if name in names else called

        for name in (each for each in self._only if len(ids_of(each)) != 1):
            known = ", ".join(f"{key} ({each})" for key, each in names.items())
            raise Refused(f"`{name}` in `projects` must be exactly one of the board's: {known}.")
        if self._only:
            return {key: names[key] for name in self._only for key in ids_of(name)}
        taken = {key for name in self._taken for key in ids_of(name)}
        return {key: name for key, name in names.items() if key not in taken}

    def listing(self, project: str) -> dict[str, str]:
        ours = {thread: task for thread, task in self.tasks(project).items() if self.owns(task)}
        columns = self.columns(project) if ours else {}
        stamps = {}
        for thread, task in ours.items():
            stage = stage_of(columns.get(id_of(task, "type"), ""))
            if stage != "closed":
                stamps[thread] = digest(json.dumps([task, stage], sort_keys=True))
        return stamps

    def ticket(self, thread: str) -> Ticket | None:
        project = str(ticket_ids(thread)["project_id"])
        try:
            task = self.task(thread)
        # A tool's error is free text, so do not trust it to mean "deleted". Believe that only if
        # the project is still listed, and the ticket is not.
        except (Gone, Unclear):
            if thread in self.tasks(project) or project not in self.projects():
                raise
            return None
        author = id_of(task, *AUTHOR, "reporter")
        body = str(task.get("description") or "")
        by_bot = any(is_bot(task[key]) for key in AUTHOR if isinstance(task.get(key), dict))
        opening = Words(thread, author, body, time_of(task) or 0, by_bot, False, thread)
        said = [self._words(each, f"{thread}#", thread) for each in task.get("comments") or []]
        return Ticket(
            thread=thread,
            slug=slug_of(task),
            title=str(task.get("title") or ""),
            opening=opening,
            priority=priority([f"priority {task.get('priority')}".lower()]),
            stage=stage_of(self.columns(project).get(id_of(task, "type"), "")),
            is_assigned=self.owns(task),
            assigned_by=id_of(task, "assigned_by") or None,
            comments=sorted(said, key=lambda words: words.at),
        )

    def move(self, thread: str, stage: Move) -> None:
        """A finished ticket stays where it is, and so does one whose board has no such column."""
        columns = self.columns(str(ticket_ids(thread)["project_id"]))
        now = id_of(self.task(thread), "type")
        pattern, kind = (REVIEW, "review") if stage == "review" else (ACTIVE, "open")
        if stage == "open":
            pattern = rf"^(?!.*{ACTIVE})"
        named = [number for number, name in columns.items() if re.search(pattern, name)]
        fit = [number for number in named if stage_of(columns[number]) == kind]
        if fit and now not in fit and stage_of(columns.get(now, "")) != "closed":
            best = min(fit, key=lambda number: "review" not in columns[number])
            self.tools.call("update_ticket", type_id=best, **ticket_ids(thread))

    def backfill(
        self, since: float, people: Sequence[str], threads: Sequence[str]
    ) -> Iterator[Words]:
        """Read each project's activity and each thread. If one fails, the others are still read."""
        feeds = [*self.projects(), *(t for t in threads if "/" in t and not TICKET.match(t))]
        said, failures = [], []
        for feed in feeds:
            try:
                said += self._feed(feed)
            except (Refused, Unclear) as error:
                if not (isinstance(error, Gone) and feed in threads):
                    failures.append(error)
        yield from chats.in_order(map(self._chat_words, said), since, threads)
        if failures:
            raise failures[0]

    def listen(self, hear: Callable[[Words], None], ready: Callable[[], None], stop: Event) -> None:
        """Do nothing: the format of a board's events is not public, so it is only polled."""

    def before(self, words: Words) -> list[Words]:
        if words.id == words.thread:
            return []
        prefix = f"{words.thread.partition('/')[0]}/"
        said = [each for each in self._feed(words.thread) if "id" in each]
        theirs = (each for each in said if not re.match(MARKED, text_of(each)))
        found = sorted(
            (self._words(each, prefix, words.thread) for each in theirs), key=lambda w: w.at
        )
        return [each for each in found if each.at <= words.at and each.id != words.id]

    def show_work(self, words: Words) -> None:
        """Do nothing: a board has no way to mark a message as being worked on."""

    def close(self) -> None:
        self.tools.close()

    @cached_property
    def me(self) -> Json:
        for agent in self.tools.rows("list_agents", "agents"):
            if self.config.identifier in (agent.get("identifier"), agent.get("slug")):
                return agent
        raise Refused(f"The board has no agent `{self.config.identifier}`. Fix `identifier`.")

    @property
    def names(self) -> list[str]:
        return [str(name) for name in (self.config.identifier, self.me.get("name")) if name]

    def _takes_comments(self, thread: str) -> bool:
        return bool(TICKET.fullmatch(thread)) and self.tools.has("comment_ticket")

    def _place(self, thread: str) -> dict[str, str | None]:
        """The ids of the channel, parent message and project to post in.

        A message about a ticket gets here only if the board takes no comments, and goes where one
        with no thread goes.
        """
        name = thread if thread and not TICKET.fullmatch(thread) else str(self.config.to or "")
        if name and not re.fullmatch(r"#.+|[\w-]+(/[\w-]+)?", name):
            forms = "CHANNEL, CHANNEL/MESSAGE, #name or ticket:PROJECT/ID"
            raise Refused(f"`{name}` is no place. Write {forms}.")
        rooms = {str(each["id"]): each for each in self.tools.rows("list_channels", "channels")}
        channel, _, parent = name.partition("/")
        if not name or name.startswith("#"):
            titles = {number: str(each.get("name") or "") for number, each in rooms.items()}
            channel, parent = chats.only_channel(titles, *([name] if name else self.names)), ""
        project = id_of(rooms.get(channel, {}), "project")
        return {"channel_id": channel, "parent_id": parent or None, "project_id": project or None}

    def _feed(self, name: str) -> list[Json]:
        """The messages of a thread, if `name` is CHANNEL/MESSAGE, or else of that project's
        activity.
        """
        channel, _, parent = name.partition("/")
        if parent:
            where = {"channel_id": channel, "message_id": parent}
            said = self.tools.rows("list_message_thread", "messages", "replies", "thread", **where)
            return [each | {"channel_id": channel, "parent_id": parent} for each in said]
        return [
            {key: each.get(key) for key in ("channel_id", "created_at")} | each["message"]
            for each in self.tools.rows("list_activity", "activities", project_id=name)
            if isinstance(each.get("message"), dict) and "id" in each["message"]
        ]

    def _chat_words(self, message: Json) -> Words | None:
        channel, parent = message["channel_id"], message.get("parent_id") or message["id"]
        words = self._words(message, f"{channel}/", f"{channel}/{parent}")
        return words if channel and (words.is_addressed or words.id != words.thread) else None

    def _words(self, message: Json, prefix: str, thread: str) -> Words:
        names = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True)))
        text, mentions = re.subn(rf"(?i)(?<!\w)@(?:{names})(?![\w-])", "", text_of(message))
        author = id_of(message, *AUTHOR, "agent")
        is_marked = re.match(MARKED, text)
        by_bot = is_bot(message) or is_bot(inside(message, *AUTHOR))
        is_ours = bool(is_marked) and author in ("", str(self.me["id"]), *self.names)
        at = time_of(message) or time.time()
        text = text.lstrip(chats.UNSEEN).strip()
        number = f"{prefix}{message['id']}"
        return Words(number, author, text, at, by_bot or is_ours, mentions > 0, thread)

    def tasks(self, project: str) -> dict[str, Json]:
        tasks = self.tools.rows("list_tasks", "tasks", project_id=project)
        return {f"ticket:{project}/{each['id']}": each for each in tasks}

    def task(self, thread: str) -> Json:
        task = inside(self.tools.call("get_ticket", **ticket_ids(thread)), "ticket", "task")
        if "id" not in task:
            raise Unclear("The board's `get_ticket` gave no ticket.")
        return task

    def columns(self, project: str) -> dict[str, str]:
        """The name of each of a project's columns, in lower-case words, by its id."""
        columns = self.tools.rows("list_task_types", "types", "task_types", project_id=project)
        return {str(c["id"]): re.sub(r"[\W_]+", " ", str(c.get("name"))).lower() for c in columns}

    def owns(self, task: Json) -> bool:
        assignee = id_of(task, "agent", "assigned_agent")
        return assignee in (str(self.me["id"]), self.config.identifier)


def inert(text: str) -> str:
    return re.sub(r"@(?=\w)", "@\u200b", text)


def ticket_ids(thread: str) -> dict[str, str | None]:
    found = TICKET.fullmatch(thread)
    if found:
        return {"project_id": found[1], "ticket_id": found[2]}
    raise Refused(f"`{thread}` is no ticket. Write ticket:PROJECT/ID.")


def stage_of(column: str) -> Stage:
    if re.search(CLOSED, column):
        return "closed"
    return "review" if re.search(REVIEW, column) else "open"


def _receipt(message: Json) -> str:
    return f"message {message['id']}" if "id" in message else "accepted"
