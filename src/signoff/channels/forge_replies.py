"""The parts of GitHub's and Gitea's replies that we read. Either may leave a field null."""

from datetime import datetime

from msgspec import Struct

from signoff.channels.sources import Pull, PullState


class User(Struct):
    id: int
    login: str
    type: str = ""


class Label(Struct):
    id: int
    name: str


class Repo(Struct):
    id: int
    default_branch: str
    clone_url: str


class Comment(Struct, kw_only=True):
    """A comment, a review, or a review's comment on a line."""

    id: int
    user: User | None = None
    # Set on imported comments, whose `user` is only the importer.
    original_author: str | None = None
    body: str | None = None
    html_url: str = ""
    created_at: datetime | None = None
    submitted_at: datetime | None = None
    state: str = ""
    dismissed: bool = False
    comments_count: int = 0
    pull_request_review_id: int | None = None
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    position: int | None = None
    original_position: int | None = None


class Issue(Comment, kw_only=True):
    number: int
    title: str
    updated_at: str
    comments: int
    labels: list[Label] | None = None
    assignees: list[User] | None = None
    pull_request: object = None


class Event(Struct):
    id: int
    event: str = ""
    type: str = ""
    user: User | None = None
    assigner: User | None = None
    assignee: User | None = None
    removed_assignee: bool = False


class Branch(Struct):
    label: str | None
    sha: str
    repo: Repo | None = None


class PullRequest(Struct):
    id: int
    number: int
    html_url: str
    state: str
    head: Branch
    base: Branch
    draft: bool = False
    merged_at: str | None = None
    node_id: str = ""

    def as_pull(self) -> Pull:
        ended: PullState = "merged" if self.merged_at else "closed"
        state: PullState = "open" if self.state == "open" else ended
        return Pull(self.number, self.html_url, state, self.head.sha, self.draft)


class Check(Struct):
    """A commit's status, or a run of GitHub's checks."""

    id: int
    context: str = ""
    name: str | None = None
    state: str = ""
    status: str | None = None
    conclusion: str | None = None
