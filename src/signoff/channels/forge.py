"""What GitHub and Gitea share: comments as a channel, and issues as tickets."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from signoff.channels.base import Post, Refused, digest
from signoff.channels.directives import is_directive
from signoff.channels.forge_api import ForgeApi
from signoff.channels.forge_replies import Comment, Issue, Label, User
from signoff.channels.markdown import escaped, mentions
from signoff.channels.sources import LONGEST_BODY, Move, Stage, Ticket, Words, priority
from signoff.channels.split import split
from signoff.channels.web import read_token
from signoff.config.channels import ChannelConfig
from signoff.words import iso

SKEW = 86_400  # how far the forge's clock may be behind ours
MARKER = "<!-- signoff {} -->"
LABELS = {"active": "signoff: active", "review": "signoff: review"}


class ForgeChannel(ABC):
    def __init__(self, config: ChannelConfig, url: str, api: type[ForgeApi]) -> None:
        if not re.fullmatch(r"\w[\w.-]*/(?!\.+$)[\w.-]+", str(config.repo), re.ASCII):
            raise Refused('Its `repo` must look like "owner/name". Fix your config.toml.')
        self.api = api(url, read_token(config.token_env))
        self.repo = str(config.repo)
        self.root = f"/repos/{config.repo}"
        self.to = config.to

    def parts(self, text: str) -> list[str]:
        return split(text, LONGEST_BODY, escaped)

    def send(self, post: Post) -> str:
        path, marker = f"{self.issue_path(post.thread)}/comments", MARKER.format(digest(post.key))
        return self.api.call(Comment, "POST", path, body=f"{post.text}\n\n{marker}").html_url

    def find(self, post: Post, since: float) -> str | None:
        path, marker = f"{self.issue_path(post.thread)}/comments", MARKER.format(digest(post.key))
        for each in self.api.pages(Comment, path, since=iso(max(1, since - SKEW))):
            if self.is_me(each.user) and marker in (each.body or ""):
                return each.html_url
        return None

    def close(self) -> None:
        self.api.close()

    def projects(self) -> list[str]:
        return [self.repo]

    def listing(self, project: str) -> dict[str, str]:
        # The stamp is a hash of the whole issue. Its time of change alone would miss a second edit
        # within the same second.
        return {
            str(each.number): digest(repr(each))
            for query in self.searches()
            for each in self.api.pages(Issue, f"{self.root}/issues", state="open", **query)
            if each.pull_request is None
        }

    def ticket(self, thread: str) -> Ticket | None:
        issue = self.read_issue(thread)
        if not issue:
            return None
        labels = [label.name.lower() for label in issue.labels or []]
        is_assigned = any(map(self.is_me, issue.assignees or []))
        assigner = self.assigner(thread) if is_assigned else None
        stage: Stage = "review" if LABELS["review"] in labels else "open"
        return Ticket(
            thread=str(issue.number),
            slug=f"#{issue.number}",
            title=issue.title,
            opening=self.words("issue", issue),
            priority=priority(labels),
            stage="closed" if issue.state == "closed" else stage,
            is_assigned=is_assigned,
            assigned_by=assigner.login if assigner else None,
            comments=self.comments(thread) if issue.comments else [],
            directing=self.directing(thread, [label.name for label in issue.labels or []]),
        )

    def directing(self, thread: str, labels: Iterable[str]) -> dict[str, str]:
        wanted = sorted(filter(is_directive, labels))
        setters = dict(self.labellings(thread)) if wanted else {}
        return {
            name: setters[name].login
            for name in wanted
            if name in setters and not self.is_me(setters[name])
        }

    def move(self, thread: str, stage: Move) -> None:
        issue = self.read_issue(thread)
        if not issue:
            return
        name = LABELS.get(stage)
        path = f"{self.issue_path(thread)}/labels"
        with suppress(Refused):  # labels are optional, and the token may lack the right to set them
            if name and all(each.name.lower() != name for each in issue.labels or []):
                self.api.call(object, "POST", path, labels=[self.label_key(self._label(name))])
            for each in issue.labels or []:
                if each.name.lower() in set(LABELS.values()) - {name}:
                    answer = self.api.request("DELETE", f"{path}/{self.label_key(each)}")
                    self.api.require_success(answer)

    # Where the two differ.

    @abstractmethod
    def searches(self) -> list[dict[str, str]]:
        """The filters for issues that are assigned to us, and for those that mention us."""

    @abstractmethod
    def assigner(self, thread: str) -> User | None: ...

    @abstractmethod
    def labellings(self, thread: str) -> Iterator[tuple[str, User]]:
        """Each time that a label was added, oldest first: its name, and who added it."""

    @abstractmethod
    def label_key(self, label: Label) -> str | int: ...

    # What both use.

    @cached_property
    def me(self) -> User:
        return self.api.call(User, "GET", "/user")

    def is_me(self, user: User | None) -> bool:
        return user is not None and user.id == self.me.id

    def issue_path(self, thread: str | None) -> str:
        number = re.fullmatch(r"#?([0-9]{1,18})", str(thread or self.to).strip())
        if not number:
            raise Refused("Its thread, or `to`, must be the number of an issue or a pull request.")
        return f"{self.root}/issues/{number[1]}"

    def read_issue(self, thread: str | None) -> Issue | None:
        response = self.api.request("GET", self.issue_path(thread))
        if response.status_code not in (301, 404, 410):
            return self.api.read(Issue, response)
        # A token that has lost its access gets 404 too. So check that issues can still be listed
        # before saying that this one is gone.
        self.api.require_success(self.api.request("GET", f"{self.root}/issues?limit=1&per_page=1"))
        return None

    def _label(self, name: str) -> Label:
        path = f"{self.root}/labels"
        for each in self.api.pages(Label, path):
            if each.name.lower() == name:
                return each
        return self.api.call(Label, "POST", path, name=name, color="5b6ee1")

    def comments(self, thread: str) -> list[Words]:
        found = self.api.pages(Comment, f"{self.issue_path(thread)}/comments")
        return [self.words("comment", each) for each in found]

    def words(self, kind: str, said: Comment, prefix: str = "") -> Words:
        user = said.user if said.user and not said.original_author else User(0, "ghost")
        is_bot = user.type == "Bot" or user.id < -1 or re.search(r"(?i)[-_\[]bot]?$", user.login)
        text = (said.body or "").replace("\r\n", "\n")
        at = said.submitted_at or said.created_at
        return Words(
            id=f"{kind}:{said.id}",
            author=user.login,
            text=prefix + text,
            at=at.timestamp() if at else 0,
            is_bot=bool(is_bot) or self.is_me(user),
            is_addressed=mentions(text, self.me.login),
        )
