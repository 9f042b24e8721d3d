"""What the two forges' rigs share: people, faults, and reading a comment as a person sees it."""

import re
from contextlib import closing, contextmanager
from html.parser import HTMLParser

import httpx2

from support.model_server import Request
from support.model_server import serve as serve_http
from support.services import Service

PEOPLE = ("owner", "stranger", "bot", "ana")  # the stranger may only read and comment


class AnyMethod(Request):
    do_PATCH = do_PUT = Request.do_POST  # noqa: N815


class Page(HTMLParser):
    """`text` is what shows, `links` the addresses of the words that show theirs, and `markup`
    every other tag that does something."""

    def __init__(self, html):
        super().__init__()
        self.text, self.links, self.markup, self.href = "", [], [], None
        self.feed(re.sub(r"(<br ?/?>|</p>)\n", r"\1", html))
        self.text = self.text.strip("\n")

    def handle_starttag(self, tag, attributes):
        self.text += {"br": "\n", "p": "\n\n"}.get(tag, "")
        if tag == "a":
            self.href, self.start = dict(attributes).get("href"), len(self.text)
        elif tag not in ("p", "br", "span") or dict(attributes).get("class"):
            self.markup.append(tag)

    def handle_endtag(self, tag):
        if tag == "a":
            is_plain = self.text[self.start :].startswith("http")
            (self.links if is_plain else self.markup).append(self.href)

    def handle_data(self, data):
        self.text += data.replace("\xa0", " ")


class ForgeRig(Service):
    """One private repository, `repo`, with an issue 1. Signoff is the user `bot`."""

    thread, limit, bot = "1", 65536, "bot"
    page_queries = ("",)

    def __init__(self, repo):
        self.repo, self.tokens, self.next, self.on = repo, {}, [], ""
        self.client = httpx2.Client(verify=False, trust_env=False, timeout=60)

    @contextmanager
    def serving(self, monkeypatch, kind, prefix):
        with serve_http(self.respond) as self.server, closing(self.client):
            self.server.RequestHandlerClass = AnyMethod
            self.api_url = self.server.url + prefix
            monkeypatch.setenv("FORGE_TOKEN", self.tokens["bot"])
            self.settings = f'kind = "{kind}"\napi_url = "{self.api_url}"\nrepo = "{self.repo}"\n'
            self.settings += 'token_env = "FORGE_TOKEN"\nto = 1\n'
            self.api("owner", "POST", "issues", title="News")
            yield self

    def api(self, user, method, path, **json):
        """The reply's JSON, past any fault. A path with no leading / is under the repository."""
        path = path if path.startswith("/") else f"/repos/{self.repo}/{path}".rstrip("/")
        status, reply = self.ask(user, method, path, json)
        assert status < 300, (status, reply)
        return reply

    def fail_next(self, *faults, on="POST .*/comments"):
        """`on` picks the requests, by method and path. `empty` is a 200 with nothing in it."""
        self.next, self.on = [*self.next, *faults], on

    def respond(self, request):
        request.read()
        is_due = self.next and re.match(self.on, f"{request.command} {request.path}")
        fault = self.next.pop(0) if is_due else None
        if fault in (None, "after"):
            status, body, headers = self.handle(request)
        if fault:
            status, body, headers = self.failure(fault)
        request.send_response(status)
        for name, value in {**headers, "content-length": len(body), "connection": "close"}.items():
            request.send_header(name, value)
        request.end_headers()
        request.wfile.write(body)

    def failure(self, fault):
        status = {"before": 502, "after": 502, "limit": 429, "refuse": 403, "empty": 200}[fault]
        return status, b"", {"retry-after": "30"} if fault == "limit" else {}

    def shown(self, number=1):
        """Our comments on that issue or pull request, each as a `Page`."""
        ours = [each for each in self.comments(number) if each["user"]["login"] == self.bot]
        return [Page(self.render(each["body"])) for each in ours]

    def received(self, number=1):
        return [page.text for page in self.shown(number)]

    def statuses(self, commit):
        """The states that the status `signoff` has had on a commit, oldest first."""
        pages = (f"commits/{commit}/statuses{query}" for query in self.page_queries)
        found = [each for page in pages for each in self.api("owner", "GET", page) or []]
        ours = sorted((e for e in found if e["context"] == "signoff"), key=lambda e: e["id"])
        return [each.get("state") or each["status"] for each in ours]

    def state(self, commit):
        return ["none", *self.statuses(commit)][-1]

    def effects(self):
        return [tag for page in self.shown() for tag in page.markup] + self.pings()
