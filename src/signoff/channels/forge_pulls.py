"""What GitHub and Gitea share about pull requests: their text, reviews, statuses and checks."""

import base64
import re
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from signoff.channels.base import Post, Refused, digest
from signoff.channels.forge import MARKER, ForgeChannel
from signoff.channels.forge_replies import Check, Comment, PullRequest, Repo
from signoff.channels.markdown import inert_title, within
from signoff.channels.sources import LONGEST_BODY, Failure, Pull, Review, Status, Words

LONGEST_TITLE, LONGEST_DESCRIPTION = 240, 140
STATUS = "signoff"  # the name of our commit status
FAILED = ("failure", "error", "timed_out", "startup_failure")
ON_A_LINE = re.compile(r"([0-9]{1,18})/([0-9]{1,18})")  # a pull request, and a comment in its diff


class PullsChannel(ForgeChannel):
    def send(self, post: Post) -> str:
        """Post a comment. If it answers one on a line that has gone, it joins the conversation."""
        number, first = self._line_thread(post)
        if not first:
            return super().send(replace(post, thread=number))
        body = f"{post.text}\n\n{MARKER.format(digest(post.key))}"
        return self.reply_on_line(f"{self.root}/pulls/{number}", first, body)

    def find(self, post: Post, since: float) -> str | None:
        found = ON_A_LINE.fullmatch(post.thread or "")
        if not found:
            return super().find(post, since)
        marker = MARKER.format(digest(post.key))
        for each in self._on_lines(found[1]):
            if self.is_me(each.user) and marker in (each.body or ""):
                return each.html_url or str(each.id)
        return super().find(replace(post, thread=found[1]), since)

    def default_branch(self) -> str:
        return self.api.call(Repo, "GET", self.root).default_branch

    def git_auth(self) -> tuple[str, str]:
        secret = base64.b64encode(f"x-access-token:{self.api.token}".encode()).decode()
        return self._clone_url, f"Authorization: Basic {secret}"

    @cached_property
    def _clone_url(self) -> str:
        return self.api.call(Repo, "GET", self.root).clone_url

    def pull(self, number: int) -> Pull:
        return self._pull(self.read_pull(number))

    def open_pulls(self) -> list[Pull]:
        return list(
            map(self._pull, self.api.pages(PullRequest, f"{self.root}/pulls", state="open"))
        )

    def find_pull(self, branch: str) -> Pull | None:
        head = f"{self.repo.partition('/')[0]}:{branch}"  # Gitea has no such filter
        for each in self.api.pages(PullRequest, f"{self.root}/pulls", state="all", head=head):
            if not each.is_from_fork and each.head.name == branch:
                return self._pull(each)
        return None

    def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "body": within(body, LONGEST_BODY)}
        fields |= self.opening(inert_title(title)[:LONGEST_TITLE], draft)
        try:
            return self._pull(self.api.call(PullRequest, "POST", f"{self.root}/pulls", **fields))
        except Refused:
            found = self.find_pull(branch)
            if found and found.state == "open":
                return found
            raise

    def set_body(self, pull: Pull, body: str) -> None:
        self.api.call(PullRequest, "PATCH", f"{self.root}/pulls/{pull.number}", body=body)

    def keep_comment(self, pull: Pull, key: str, text: str) -> None:
        path, marker = f"{self.issue_path(str(pull.number))}/comments", MARKER.format(digest(key))
        body = f"{within(text.rstrip(), LONGEST_BODY)}\n\n{marker}"
        for each in self.api.pages(Comment, path):
            if self.is_me(each.user) and marker in (each.body or ""):
                if each.body != body:
                    own = f"{self.root}/issues/comments/{each.id}"
                    self.api.call(Comment, "PATCH", own, body=body)
                return
        self.api.call(Comment, "POST", path, body=body)

    def feedback(self, pull: Pull) -> list[Words]:
        number = str(pull.number)
        said = self.comments(number)
        reviews = self._reviews(number)
        said += [self.words("review", r) for r in reviews if r.body and r.state != "APPROVED"]
        for each in self.line_comments(f"{self.root}/pulls/{number}", reviews):
            place = f"{each.path}:{each.line or each.original_line or 1}: "
            thread = f"{number}/{each.in_reply_to_id or each.id}"
            said.append(replace(self.words("line", each, place), thread=thread))
        return sorted(said, key=lambda words: words.at)

    def reviews(self, pull: Pull) -> list[Review]:
        found = self.api.pages(Comment, f"{self.root}/pulls/{pull.number}/reviews")
        states = ("APPROVED", "CHANGES_REQUESTED", "REQUEST_CHANGES", "DISMISSED")
        reviews = [
            Review(
                self.words("review", each),
                commit=each.commit_id or "",
                approves=each.state == "APPROVED",
                is_dismissed=each.dismissed or each.state == "DISMISSED",
            )
            for each in sorted(found, key=lambda each: each.id)
            if each.state in states
        ]
        return sorted(reviews, key=lambda review: review.words.at)

    def status(self, commit: str) -> Status | None:
        ours = self.statuses(commit).get(STATUS)
        return Status(ours.outcome, ours.description or "") if ours else None

    def set_status(self, commit: str, status: Status) -> None:
        status = replace(status, description=status.description[:LONGEST_DESCRIPTION])
        if self.status(commit) != status:
            fields = {"context": STATUS, "state": status.state, "description": status.description}
            self.api.call(object, "POST", f"{self.root}/statuses/{commit}", **fields)

    def failed_checks(self, commit: str) -> list[Failure]:
        failed = _failed(self.statuses(commit))
        return [Failure(each.title, each.description or "") for each in failed]

    # Where the two differ.

    @abstractmethod
    def opening(self, title: str, draft: bool) -> dict[str, Any]:
        """The fields that give a new pull request its title, and say whether it is a draft."""

    @abstractmethod
    def statuses(self, commit: str) -> dict[str, Check]:
        """The commit's latest status of each name."""

    @abstractmethod
    def line_comments(self, path: str, reviews: list[Comment]) -> Iterator[Comment]: ...

    @abstractmethod
    def reply_on_line(self, path: str, first: Comment, body: str) -> str: ...

    # What both use.

    def read_pull(self, number: int) -> PullRequest:
        return self.api.call(PullRequest, "GET", f"{self.root}/pulls/{number}")

    def latest(self, path: str, inside: str = "", **query: str) -> dict[str, Check]:
        """The latest run of each check at this API path, by name."""
        found = self.api.pages(Check, f"{self.root}/{path}", inside, **query)
        return {each.title: each for each in sorted(found, key=lambda check: check.id)}

    def failing(self, path: str, inside: str = "", **query: str) -> list[Check]:
        return _failed(self.latest(path, inside, **query))

    def _pull(self, found: PullRequest) -> Pull:
        opening = self.words("pull", found)
        owner = found.head.repo.owner if found.head.repo else None
        return Pull(
            number=found.number,
            url=found.html_url,
            state="open" if found.state == "open" else "merged" if found.merged_at else "closed",
            head=found.head.sha,
            is_draft=found.draft,
            branch=found.head.name,
            base=found.base.name,
            title=found.title,
            body=found.body or "",
            author=opening.author,
            is_ours=self.is_me(found.user) and not found.is_from_fork,
            fork_of=(owner.login if owner else "ghost") if found.is_from_fork else None,
            labels=tuple(label.name for label in found.labels or []),
        )

    def _reviews(self, number: str) -> list[Comment]:
        reviews = self.api.pages(Comment, f"{self.root}/pulls/{number}/reviews")
        return [r for r in reviews if not (r.dismissed or r.state in ("PENDING", "DISMISSED"))]

    def _on_lines(self, number: str) -> Iterator[Comment]:
        return self.line_comments(f"{self.root}/pulls/{number}", self._reviews(number))

    def _line_thread(self, post: Post) -> tuple[str | None, Comment | None]:
        """The post's issue or pull request, and the comment on a line that it answers, if any."""
        found = ON_A_LINE.fullmatch(post.thread or "")
        if not found:
            return post.thread, None
        wanted = (each for each in self._on_lines(found[1]) if each.id == int(found[2]))
        return found[1], next(wanted, None)


def _failed(by_name: dict[str, Check]) -> list[Check]:
    named = sorted(by_name.items())
    return [check for name, check in named if check.outcome in FAILED and name != STATUS]
