"""GitHub, and GitHub Enterprise."""

from collections.abc import Iterator
from contextlib import suppress
from threading import Lock
from typing import Any

from httpx2 import Response
from msgspec.structs import replace

from signoff.channels.base import NotSent, Refused
from signoff.channels.forge_api import PAGE, ForgeApi
from signoff.channels.forge_pulls import PullsChannel
from signoff.channels.forge_replies import Annotation, Check, Comment, Event, Label, User
from signoff.channels.sources import Failure, Pull, Words
from signoff.config.channels import ChannelConfig

HEADERS = {"accept": "application/vnd.github+json", "x-github-api-version": "2022-11-28"}
CACHE_BYTES = 64_000_000  # must hold a whole poll, in which a pull request takes about 200,000
RESETS = ("head_ref_force_pushed", "base_ref_changed", "automatic_base_change_succeeded")


class Github(PullsChannel):
    def __init__(self, config: ChannelConfig) -> None:
        super().__init__(config, config.api_url or "https://api.github.com", CachedApi)

    def opening(self, title: str, draft: bool) -> dict[str, Any]:
        return {"title": title, "draft": draft}

    def set_draft(self, pull: Pull, draft: bool) -> None:
        now = self.read_pull(pull.number)
        if now.draft == draft:
            return
        # Only GraphQL can change whether it is a draft. GitHub Enterprise serves that beside
        # /api/v3.
        name = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ __typename }} }}"
        path = "/../graphql" if self.api.url.rstrip("/").endswith("/v3") else "/graphql"
        reply = self.api.call(dict, "POST", path, query=query, variables={"id": now.node_id})
        errors = reply.get("errors")
        if errors:
            said = f"{self.api.host} did not change the draft: {self.api.quoted(errors)}."
            raise NotSent(said, 60) if "RATE_LIMIT" in str(errors) else Refused(said)

    def since_push(self, pull: Pull, said: list[Words]) -> list[Words]:
        """GitHub dates only forced pushes, and the last push to any branch of a repository."""
        source = self.read_pull(pull.number).head.repo
        if not (source and source.pushed_at):
            return []
        events = self._events(str(pull.number))
        times = [each.created_at for each in events if each.event in RESETS and each.created_at]
        last = max([source.pushed_at, *times]).timestamp()
        return [words for words in said if words.at > last]

    def statuses(self, commit: str) -> dict[str, Check]:
        """From the combined status, since the full list grows with each move of a target."""
        return self.latest(f"commits/{commit}/status", "statuses")

    def failed_checks(self, commit: str) -> list[Failure]:
        try:
            runs = [
                _described(
                    each, "job" if each.app and each.app.slug == "github-actions" else "check"
                )
                for each in self.failing(f"commits/{commit}/check-runs", "check_runs")
            ]
        except Refused:  # a fine-grained token can read no checks, but it can read workflows
            found = self.failing("actions/runs", "workflow_runs", head_sha=commit)
            runs = [_described(each, "workflow") for each in found]
        by_name = {each.name: each for each in [*super().failed_checks(commit), *runs]}
        return [by_name[name] for name in sorted(by_name)]

    def with_output(self, commit: str, failure: Failure) -> Failure:
        """A job of GitHub Actions has the id of its check."""
        kind, _, number = failure.run.partition(" ")
        jobs = [number] if kind == "job" else []
        with suppress(Refused):
            if kind == "workflow":
                jobs = [str(job.id) for job in self.failing(f"actions/runs/{number}/jobs", "jobs")]
            elif kind:
                path = f"{self.root}/check-runs/{number}/annotations"
                found = self.api.call(list[Annotation], "GET", path)
                notes = (f"{each.path}:{each.start_line}: {each.message}" for each in found)
                failure = replace(failure, annotations=tuple(notes))
        log = self.api.log(f"{self.root}/actions/jobs/{jobs[0]}/logs") if jobs else ""
        return replace(failure, log=log)

    def searches(self) -> list[dict[str, str]]:
        return [{key: self.me.login} for key in ("assignee", "mentioned")]

    def assigner(self, thread: str) -> User | None:
        ours = [each for each in self._events(thread) if self.is_me(each.assignee)]
        return ours[-1].assigner if ours and ours[-1].event == "assigned" else None

    def labellings(self, thread: str) -> Iterator[tuple[str, User]]:
        for each in self._events(thread):
            if each.event == "labeled" and each.label and each.actor:
                yield each.label.name, each.actor

    def label_key(self, label: Label) -> str:
        return label.name

    def line_comments(self, path: str, reviews: list[Comment]) -> Iterator[Comment]:
        for each in self.api.pages(Comment, f"{path}/comments"):
            if any(review.id == each.pull_request_review_id for review in reviews):
                yield each

    def reply_on_line(self, path: str, first: Comment, body: str) -> str:
        replies = f"{path}/comments/{first.id}/replies"
        return self.api.call(Comment, "POST", replies, body=body).html_url

    def _events(self, thread: str) -> Iterator[Event]:
        return self.api.pages(Event, f"{self.issue_path(thread)}/events")


def _described(check: Check, kind: str) -> Failure:
    output = check.output
    said = filter(None, [output.title, output.summary, output.text] if output else [])
    return Failure(check.title, "\n".join(said), run=f"{kind} {check.id}")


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
