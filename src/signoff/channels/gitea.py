"""Gitea. A draft there is a pull request whose title starts with `WIP:`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from signoff.channels.base import ChannelError, Post, Refused, Unclear
from signoff.channels.forge_api import ForgeApi
from signoff.channels.forge_pulls import PullsChannel
from signoff.channels.forge_replies import Check, Comment, Event, Label, User
from signoff.channels.markdown import ZERO_WIDTH
from signoff.channels.sources import Failure, Pull, Words
from signoff.config.channels import ChannelConfig

DRAFT = re.compile(r"(?i)^(?:(?:WIP:|\[WIP\])\s*)+")


class Gitea(PullsChannel):
    def __init__(self, config: ChannelConfig) -> None:
        site = str(config.api_url).rstrip("/").removesuffix("/api/v1")
        super().__init__(config, f"{site}/api/v1", ForgeApi)

    def send(self, post: Post) -> str:
        """Post a comment.

        Gitea answers 500 if the issue does not exist, so after a 500 we look for the issue, to tell
        that from a real server error.
        """
        try:
            return super().send(post)
        except Unclear as unclear:
            try:
                issue = self.read_issue(post.thread and post.thread.partition("/")[0])
            except ChannelError:
                raise unclear from None
            if issue:
                raise
        raise Refused(f"{self.repo} has no issue {post.thread or self.to}. Check that it exists.")

    def searches(self) -> list[dict[str, str]]:
        return [{"type": "issues", key: self.me.login} for key in ("assigned_by", "mentioned_by")]

    def assigner(self, thread: str) -> User | None:
        events = self._timeline(thread)
        ours = [each for each in events if each.type == "assignees" and self.is_me(each.assignee)]
        return ours[-1].user if ours and not ours[-1].removed_assignee else None

    def labellings(self, thread: str) -> Iterator[tuple[str, User]]:
        for each in self._timeline(thread):
            if each.label and each.user and each.body == "1":  # it is empty for a removal
                yield each.label.name, each.user

    def label_key(self, label: Label) -> int:
        return label.id

    def line_comments(self, path: str, reviews: list[Comment]) -> Iterator[Comment]:
        for number in [review.id for review in reviews if review.comments_count]:
            for each in self.api.call(list[Comment], "GET", f"{path}/reviews/{number}/comments"):
                yield replace(each, line=each.position or each.original_position)

    def reply_on_line(self, path: str, first: Comment, body: str) -> str:
        """Gitea's API has no replies. It shows the comments on one line as one thread."""
        sides = {"new_position": first.position, "old_position": first.original_position}
        comment = {"path": first.path, "body": body} | {key: n for key, n in sides.items() if n}
        fields = {"event": "COMMENT", "comments": [comment]}
        return self.api.call(Comment, "POST", f"{path}/reviews", **fields).html_url

    def opening(self, title: str, draft: bool) -> dict[str, Any]:
        inert = ZERO_WIDTH + title if DRAFT.match(title) else title  # or it would make a draft
        return {"title": f"WIP: {inert}" if draft else inert}

    def set_draft(self, pull: Pull, draft: bool) -> None:
        now = self.read_pull(pull.number)
        title = f"WIP: {now.title}" if draft else DRAFT.sub("", now.title)
        if now.draft != draft and title not in ("", now.title):
            self.api.call(object, "PATCH", f"{self.root}/pulls/{pull.number}", title=title)

    def since_push(self, pull: Pull, said: list[Words]) -> list[Words]:
        """The timeline has each push, with its commits, among the comments and reviews."""
        later: set[str] = set()
        has_head = False
        for each in self._timeline(str(pull.number)):
            if each.type in ("pull_push", "change_target_branch"):
                later = set()
            if each.type == "pull_push":
                has_head = pull.head in (each.body or "")
            later |= {f"comment:{each.id}", f"review:{each.review_id}"}
        return [words for words in said if has_head and words.id in later]

    def statuses(self, commit: str) -> dict[str, Check]:
        return self.latest(f"commits/{commit}/statuses")

    def with_output(self, commit: str, failure: Failure) -> Failure:
        """Only Gitea Actions has logs. It names a status `WORKFLOW / JOB (EVENT)`."""
        with suppress(Refused):
            for run in self.api.pages(
                Check, f"{self.root}/actions/runs", "workflow_runs", head_sha=commit
            ):
                for job in self.failing(f"actions/runs/{run.id}/jobs", "jobs"):
                    if f" / {job.title} (" in failure.name:
                        log = self.api.log(f"{self.root}/actions/jobs/{job.id}/logs")
                        return replace(failure, log=log)
        return failure

    def _timeline(self, thread: str) -> list[Event]:
        found = self.api.pages(Event, f"{self.issue_path(thread)}/timeline")
        return sorted(found, key=lambda event: event.id)
