"""The parts of GitHub's and Gitea's replies that we read. Either may leave a field null."""

from datetime import datetime

from msgspec import Struct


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
    owner: User | None = None
    pushed_at: datetime | None = None  # to any of its branches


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
    commit_id: str | None = None
    comments_count: int = 0
    in_reply_to_id: int | None = None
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
    actor: User | None = None
    label: "EventLabel | None" = None
    body: str | None = None
    review_id: int | None = None
    created_at: datetime | None = None


class EventLabel(Struct):
    name: str


class Branch(Struct):
    label: str | None
    sha: str
    repo: Repo | None = None

    @property
    def name(self) -> str:
        """By its label, since Gitea changes its `ref` once the branch is deleted."""
        return (self.label or "").rpartition(":")[2]


class PullRequest(Comment, kw_only=True):
    number: int
    head: Branch
    base: Branch
    title: str = ""
    labels: list[Label] | None = None
    draft: bool = False
    merged_at: str | None = None
    node_id: str = ""

    @property
    def is_from_fork(self) -> bool:
        return not (self.head.repo and self.base.repo and self.head.repo.id == self.base.repo.id)


class Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class App(Struct):
    slug: str = ""


class Check(Struct):
    """A commit's status, a run of GitHub's checks, or a workflow's run or job."""

    id: int
    context: str = ""
    name: str | None = None
    state: str = ""
    status: str | None = None
    conclusion: str | None = None
    description: str | None = None
    output: Output | None = None
    app: App | None = None

    @property
    def title(self) -> str:
        return self.context or self.name or ""

    @property
    def outcome(self) -> str:
        return self.conclusion or self.state or self.status or ""


class Annotation(Struct):
    path: str = ""
    start_line: int | None = None
    message: str | None = None
