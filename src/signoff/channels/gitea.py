"""Gitea. A draft there is a pull request whose title starts with `WIP:`."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from signoff.channels.base import ChannelError, Post, Refused, Unclear
from signoff.channels.forge import ForgeChannel
from signoff.channels.forge_api import ForgeApi
from signoff.channels.forge_replies import Comment, Event, Label, User
from signoff.channels.markdown import ZERO_WIDTH
from signoff.config.channels import ChannelConfig


class Gitea(ForgeChannel):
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
                issue = self.read_issue(post.thread)
            except ChannelError:
                raise unclear from None
            if issue:
                raise
        raise Refused(f"{self.repo} has no issue {post.thread or self.to}. Check that it exists.")

    def searches(self) -> list[dict[str, str]]:
        return [{"type": "issues", key: self.me.login} for key in ("assigned_by", "mentioned_by")]

    def assigner(self, thread: str) -> User | None:
        events = self.api.pages(Event, f"{self.issue_path(thread)}/timeline")
        ours = [each for each in events if each.type == "assignees" and self.is_me(each.assignee)]
        return ours[-1].user if ours and not ours[-1].removed_assignee else None

    def label_key(self, label: Label) -> int:
        return label.id

    def line_comments(self, path: str, reviews: list[Comment]) -> Iterator[Comment]:
        for number in [review.id for review in reviews if review.comments_count]:
            for each in self.api.call(list[Comment], "GET", f"{path}/reviews/{number}/comments"):
                yield replace(each, line=each.position or each.original_position)

    def wording(self, title: str, body: str, draft: bool) -> dict[str, Any]:
        fields = super().wording(title, body, draft)
        if draft:
            fields["title"] = "WIP: " + fields["title"]
        elif fields["title"].upper().startswith(("WIP:", "[WIP]")):
            fields["title"] = ZERO_WIDTH + fields["title"]  # or Gitea would make it a draft
        return fields
