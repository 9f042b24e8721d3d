"""GitHub, and GitHub Enterprise."""

from collections.abc import Iterator
from threading import Lock
from typing import Any

from httpx2 import Response

from signoff.channels.base import NotSent, Refused
from signoff.channels.forge import ForgeChannel
from signoff.channels.forge_api import PAGE, ForgeApi
from signoff.channels.forge_replies import Comment, Event, Label, PullRequest, User
from signoff.channels.sources import Pull
from signoff.config.channels import ChannelConfig

HEADERS = {"accept": "application/vnd.github+json", "x-github-api-version": "2022-11-28"}
CACHE_BYTES = 16_000_000


class Github(ForgeChannel):
    def __init__(self, config: ChannelConfig) -> None:
        super().__init__(config, config.api_url or "https://api.github.com", CachedApi)

    def edit_pull(self, pull: Pull, title: str, body: str, draft: bool) -> None:
        path = f"{self.root}/pulls/{pull.number}"
        edited = self.api.call(PullRequest, "PATCH", path, **self.wording(title, body, draft))
        if edited.draft == draft:
            return
        # Only GraphQL can change whether it is a draft. GitHub Enterprise serves that beside
        # /api/v3.
        name = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ __typename }} }}"
        path = "/../graphql" if self.api.url.rstrip("/").endswith("/v3") else "/graphql"
        reply = self.api.call(dict, "POST", path, query=query, variables={"id": edited.node_id})
        errors = reply.get("errors")
        if errors:
            said = f"{self.api.host} did not change the draft: {self.api.quoted(errors)}."
            raise NotSent(said, 60) if "RATE_LIMIT" in str(errors) else Refused(said)

    def failed_checks(self, commit: str) -> list[str]:
        try:
            runs = self.failing(f"commits/{commit}/check-runs", "check_runs")
        except Refused:  # a fine-grained token can read no checks, but it can read workflows
            runs = self.failing("actions/runs", "workflow_runs", head_sha=commit)
        return sorted({*runs, *super().failed_checks(commit)})

    def searches(self) -> list[dict[str, str]]:
        return [{key: self.me.login} for key in ("assignee", "mentioned")]

    def assigner(self, thread: str) -> User | None:
        events = self.api.pages(Event, f"{self.issue_path(thread)}/events")
        ours = [each for each in events if self.is_me(each.assignee)]
        return ours[-1].assigner if ours and ours[-1].event == "assigned" else None

    def label_key(self, label: Label) -> str:
        return label.name

    def line_comments(self, path: str, reviews: list[Comment]) -> Iterator[Comment]:
        for each in self.api.pages(Comment, f"{path}/comments"):
            if any(review.id == each.pull_request_review_id for review in reviews):
                yield each


class CachedApi(ForgeApi):
    """Caches answers by ETag, since asking again for an unchanged one costs no quota."""

    def __init__(self, url: str, token: str) -> None:
        super().__init__(url, token)
        self.client.headers.update(HEADERS)
        self.cache: dict[str, Response] = {}  # the longest unused comes first
        self.lock = Lock()

    def has_more(self, response: Response, new_items: int) -> bool:
        """Whether to ask for another page.

        After a full page, always: it may have been cached before the next page existed, and then
        has no link to it.
        """
        return new_items >= PAGE or (new_items > 0 and "next" in response.links)

    def request(self, method: str, path: str = "", **options: Any) -> Response:
        if method != "GET":
            return super().request(method, path, **options)
        key = f"{path} {options}"
        known = self.cache.get(key)
        headers = {"if-none-match": known.headers["etag"]} if known else {}
        response = super().request(method, path, headers=headers, **options)
        response = known if known and response.status_code == 304 else response
        if response.status_code == 200 and "etag" in response.headers:
            self._remember(key, response)
        return response

    def _remember(self, key: str, response: Response) -> None:
        with self.lock:
            self.cache.pop(key, None)
            self.cache[key] = response
            while sum(len(each.content) + 20_000 for each in self.cache.values()) > CACHE_BYTES:
                del self.cache[next(iter(self.cache))]
