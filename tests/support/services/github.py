"""A stand-in for GitHub's REST API, with the limits and quirks that its documentation gives."""

import hashlib
import itertools
import json
import re
import secrets
import time
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from urllib.parse import parse_qsl, unquote, urlsplit

from markdown_it import MarkdownIt

from signoff.words import iso
from support.services._forge import PEOPLE, ForgeRig

USERS = {name: {"id": n, "login": name, "type": "User"} for n, name in enumerate(PEOPLE, 1)}
USERS["ci"] = {"id": 9, "login": "ci", "type": "Bot"}
MARKDOWN = MarkdownIt(options_update={"breaks": True}).enable(["table", "strikethrough"])
PING = r"(?<!\w)@\w[\w-]*|(?:#|\bGH-)\d+\b|https://github\.com/\S+/(?:issues|pull)/\d+"
ROUTES = []


class Status(Exception):
    pass


def require(condition, status, message):
    if not condition:
        raise Status(status, {"message": message})


def route(method, pattern):
    return lambda function: ROUTES.append((method, pattern, function)) or function


def pings_in(text):
    """GitHub looks at links, and at each run of rendered text outside code."""
    page = re.sub(r"(?s)<code>.*?</code>", "<>", MARKDOWN.render(text or ""))
    runs = [*re.split("<[^<>]*>", page), *re.findall('href="(.*?)"', page)]
    return [found for run in runs for found in re.findall(PING, run)]


class Github(ForgeRig):
    page, git = 100, None

    def __init__(self):
        super().__init__("owner/pager")
        self.tokens = {user: secrets.token_hex(20) for user in USERS}
        self.rights = {"owner": "write", "bot": "write", "stranger": "read", "ci": "write"}
        self.rights["ana"] = "write"
        self.issues, self.lists, self.branches, self.ids = {}, {}, {}, itertools.count(1)
        self.quota, self.writes, self.reads_checks = 5000, [], True
        self.details = {"id": 1, "name": "pager", "default_branch": "main"}
        self.details |= {"owner": USERS["owner"], "pushed_at": iso(time.time() - 60)}
        self.logs, self.downloads, self.sets_statuses = {}, [], True
        self.details["clone_url"] = f"https://github.com/{self.repo}.git"

    def push(self, project, *refspecs):
        for source, _, branch in (each.partition(":refs/heads/") for each in refspecs):
            self.branches[branch] = project.git("rev-parse", source)

    def host(self, project, folder):
        """A bare repository as its origin, whose branches its pull requests then follow."""
        project.git("clone", "-q", "--bare", ".", str(folder))
        project.git("remote", "add", "origin", str(folder))
        self.git = lambda *args: project.git(*args, cwd=folder)

    def pulls(self):
        return [each for each in [*self.issues.values()] if each and "pull_request" in each]

    def follow_git(self):
        heads = self.git("for-each-ref", "--format=%(refname:short) %(objectname)")
        self.branches = dict(line.split() for line in heads.splitlines())
        for pull in (pull for pull in self.pulls() if pull["state"] == "open"):
            head = pull["head"]
            old, head["sha"] = head["sha"], self.branches[head["label"].partition(":")[2]]
            if old != head["sha"]:
                head["repo"]["pushed_at"] = iso(time.time())
                # GitHub does this after some pushes, such as its own "Update branch".
                for review in self.lists.get(f"pulls/{pull['number']}/reviews", []):
                    review["commit_id"] = head["sha"]

    def grant(self, user, permission):
        self.rights[user] = permission

    def revoke(self):
        self.revoked = self.tokens["bot"]

    def review(self, user, number, state, body, *lines):
        state = {"REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}.get(state, state)
        at = {} if state == "PENDING" else {"submitted_at": iso(time.time())}
        at["commit_id"] = self.api(user, "GET", f"pulls/{number}")["head"]["sha"]
        review = self.add(f"pulls/{number}/reviews", user=USERS[user], state=state, body=body, **at)
        for path, line, text in lines:
            where = {"path": path, "line": None, "original_line": line, "position": 7}
            said = self.said(user, text) | {"pull_request_review_id": review["id"]}
            self.add(f"pulls/{number}/comments", **where, **said)

    def merge(self, number):
        self.issues[number] |= {"state": "closed", "merged_at": iso(time.time())}

    def comments(self, number):
        return self.lists.get(f"issues/{number}/comments", [])

    def on_lines(self, number):
        return self.lists.get(f"pulls/{number}/comments", [])

    def render(self, text):
        return MARKDOWN.render(text)

    def pings(self):
        posts = [*filter(None, self.issues.values()), *itertools.chain(*self.lists.values())]
        ours = [each for each in posts if each.get("user") == USERS["bot"]]
        titles = re.findall(PING, " ".join(each.get("title", "") for each in ours))
        return titles + [found for each in ours for found in pings_in(each["body"])]

    def failure(self, fault):
        if fault == "limit":  # the secondary one
            return 403, b'{"message": "A secondary rate limit."}', {"retry-after": "30"}
        if fault == "bare limit":
            return 403, b'{"message": "You have exceeded a secondary rate limit."}', {}
        if fault == "too quick":
            errors = [{"code": "custom", "field": "body", "message": "was submitted too quickly"}]
            return 422, json.dumps({"message": "Validation Failed", "errors": errors}).encode(), {}
        if fault == "abuse":
            return 422, b'{"message": "Validation Failed", "errors": [{"code":"abuse"}]}', {}
        return super().failure(fault)

    def handle(self, request):
        if request.path.startswith("/signed/"):  # it stands for another host
            self.downloads.append(request.headers.get("authorization"))
            return 200, self.logs[int(request.path.split("/")[2])].encode(), {}
        return self.handle_api(request)

    def handle_api(self, request):
        token, now = request.headers.get("authorization"), time.time()
        if not request.headers.get("user-agent"):
            return self.failure("refuse")
        if token != f"Bearer {self.tokens['bot']}" or hasattr(self, "revoked"):
            return 401, b'{"message": "Bad credentials"}', {}
        if not self.quota:
            reset = int(parsedate_to_datetime(request.date_time_string()).timestamp()) + 600
            return 403, b"{}", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": reset}
        self.writes = [at for at in self.writes if at > now - 60] + [now] * bool(request.body)
        if request.body and len(self.writes) > 80:
            return self.failure("limit")
        url = urlsplit(request.path)
        path = {"/api/graphql": "/graphql", "/api/v3/graphql": ""}.get(url.path, url.path)
        fields = json.loads(request.body) if request.body else dict(parse_qsl(url.query))
        path = unquote(path.removeprefix("/api/v3"))
        if job := re.search(r"/actions/jobs/(\d+)/logs$", path):
            found = {"location": f"{self.server.url}/signed/{job[1]}"}
            return (302, b"", found) if int(job[1]) in self.logs else (410, b"{}", {})
        status, reply = self.ask("bot", request.command, path, fields)
        headers = {}
        if isinstance(reply, list) and request.command == "GET":
            size, page = min(int(fields.get("per_page", 30)), 100), int(fields.get("page", 1))
            if len(reply) > size * page:
                headers["link"] = f'<{self.server.url}{url.path}?page={page + 1}>; rel="next"'
            reply = reply[size * (page - 1) : size * page]
        body = json.dumps(reply).encode()
        if request.command == "GET" and status == 200:
            headers["etag"] = f'W/"{hashlib.sha256(body).hexdigest()}"'
            if request.headers.get("if-none-match") == headers["etag"]:
                return 304, b"", {}
        self.quota -= 1
        return status, body, headers

    def ask(self, user, method, path, fields):
        inside = path.removeprefix(f"/repos/{self.repo}").lstrip("/")
        if re.fullmatch(r"pulls(/\d+)?", inside) and self.git:
            self.follow_git()
        try:
            is_moved = self.details["name"] != "pager" and path.startswith("/repos")
            require(not is_moved, 301 if method == "GET" else 307, "Moved Permanently")
            require(self.rights[user] or not path.startswith("/repos"), 404, "Not Found")
            may = method == "GET" or self.rights[user] == "write" or "labels" not in inside
            require(may, 403, "Resource not accessible")
            require(len(fields.get("body", "")) <= 65536, 422, "Body is too long")
            require(len(fields.get("title", "")) <= 256, 422, "Title is too long")
            for verb, pattern, function in ROUTES:
                if verb == method and (found := re.fullmatch(pattern, inside)):
                    return 200, function(self, user, fields, *found.groups())
        except Status as refusal:
            return refusal.args
        return 404, {"message": "Not Found"}

    def add(self, name_of_list, /, **fields):
        self.lists.setdefault(name_of_list, []).append(item := {"id": next(self.ids), **fields})
        return item

    def said(self, user, body):
        now = iso(time.time())
        return {"user": USERS[user], "body": body, "created_at": now, "updated_at": now}

    def issue(self, number):
        require(int(number) in self.issues, 404, "Not Found")
        require(self.issues[int(number)], 410, "This issue was deleted")
        return self.issues[int(number)]


route("GET", "user")(lambda hub, user, _: USERS[user])
route("GET", "")(lambda hub, *_: hub.details)
route("PATCH", "")(lambda hub, user, fields: hub.details.update(fields))
route("GET", r"(?:issues|pulls)/(\d+)")(lambda hub, user, _, number: hub.issue(number))
route("DELETE", r"issues/(\d+)")(lambda hub, user, _, n: hub.issues.update({int(n): None}))
route("POST", "(labels)")(lambda hub, user, fields, name: hub.add(name, **fields))
route("GET", r"(actions/runs/\d+/jobs)")(lambda hub, user, _, name: {"jobs": hub.lists[name]})


@route("POST", r"statuses/(\w+)")
def add_status(hub, user, fields, commit):
    require(hub.sets_statuses, 403, "Resource not accessible by personal access token")
    require(len(fields.get("description", "")) <= 140, 422, "Description is too long")
    return hub.add(f"commits/{commit}/statuses", **fields)


@route("PATCH", r"issues/comments/(\d+)")
def edit_comment(hub, user, fields, number):
    [found] = [each for each in itertools.chain(*hub.lists.values()) if each["id"] == int(number)]
    found["body"] = fields["body"]
    return found


@route("POST", r"pulls/(\d+)/comments/(\d+)/replies")
def reply_on_line(hub, user, fields, number, first):
    [to] = [each for each in hub.lists[f"pulls/{number}/comments"] if each["id"] == int(first)]
    require("in_reply_to_id" not in to, 422, "Replies to replies are not supported")
    hub.review(user, int(number), "COMMENT", "", (to["path"], to["original_line"], fields["body"]))
    reply = hub.lists[f"pulls/{number}/comments"][-1]
    reply |= {"in_reply_to_id": to["id"], "html_url": f"https://github.com/r{reply['id']}"}
    return reply


@route("GET", r"(labels|[\w-]+/\w+/(?:comments|events|reviews|statuses|annotations))")
def read_list(hub, user, fields, name):
    since = fields.get("since", "")
    found = [each for each in hub.lists.get(name, []) if each.get("updated_at", "") >= since]
    return found[::-1] if name.endswith("statuses") else found


@route("GET", r"commits/(\w+)/status")
def combined_status(hub, user, fields, commit):
    latest = {each["context"]: each for each in hub.lists.get(f"commits/{commit}/statuses", [])}
    return {"statuses": [*latest.values()]}


@route("GET", r"commits/(\w+)/check-runs")
def check_runs(hub, user, fields, commit):
    require(hub.reads_checks, 403, "Resource not accessible by personal access token")
    return {"check_runs": hub.lists.get(f"checks/{commit}", [])}


@route("GET", "actions/runs")
def workflow_runs(hub, user, fields):
    return {"workflow_runs": hub.lists.get(f"workflows/{fields['head_sha']}", [])}


@route("GET", "issues")
def list_issues(hub, user, fields):
    def matches(issue):
        if "mentioned" in fields:
            posts = [issue, *hub.comments(issue["number"])]
            return any(f"@{fields['mentioned']}" in pings_in(each["body"]) for each in posts)
        return "assignee" not in fields or USERS[fields["assignee"]] in issue["assignees"]

    found = [each for each in hub.issues.values() if each and matches(each)]
    return [each for each in found if fields.get("state", "open") in ("all", each["state"])][::-1]


@route("POST", "issues")
def open_issue(hub, user, fields):
    number = len(hub.issues) + 1
    issue = {"id": next(hub.ids), "number": number, "state": "open", **hub.said(user, None)}
    issue |= {"html_url": f"https://github.com/{hub.repo}/issues/{number}", "comments": 0}
    hub.issues[number] = issue | {"labels": [], "assignees": []}
    return edit(hub, user, fields, number)


@route("PATCH", r"(?:issues|pulls)/(\d+)")
def edit(hub, user, fields, number):
    issue = hub.issue(number)
    issue |= {key: fields[key] for key in ("title", "body", "state") if key in fields}
    if "base" in fields and "base" in issue:
        issue["base"]["label"] = f"owner:{fields['base']}"
        hub.add(f"issues/{number}/events", event="base_ref_changed", created_at=iso(time.time()))
    if "assignees" in fields:
        old, issue["assignees"] = issue["assignees"], [USERS[name] for name in fields["assignees"]]
        for each in USERS.values():
            if (each in old) != (each in issue["assignees"]):
                who = {"actor": each, "assignee": each, "assigner": USERS[user]}
                hub.add(f"issues/{number}/events", event="un" * (each in old) + "assigned", **who)
    return issue


@route("POST", r"issues/(\d+)/comments")
def comment(hub, user, fields, number):
    hub.issue(number)["comments"] += 1
    url = f"{hub.issue(number)['html_url']}#issuecomment-{next(hub.ids)}"
    return hub.add(f"issues/{number}/comments", html_url=url, **hub.said(user, fields["body"]))


@route("POST", r"issues/(\d+)/labels")
def add_labels(hub, user, fields, number):
    known = {each["name"]: each for each in hub.lists.get("labels", [])}
    require(set(fields["labels"]) <= set(known), 422, "Validation Failed")
    for name in fields["labels"]:
        hub.add(f"issues/{number}/events", event="labeled", actor=USERS[user], label={"name": name})
    hub.issue(number)["labels"] += [known[name] for name in fields["labels"]]
    return hub.issue(number)["labels"]


@route("DELETE", r"issues/(\d+)/labels/(.+)")
def remove_label(hub, user, fields, number, name):
    issue = hub.issue(number)
    issue["labels"] = [each for each in issue["labels"] if each["name"] != name]
    return issue["labels"]


@route("GET", "pulls")
def list_pulls(hub, user, fields):
    pulls = [each for each in hub.pulls() if fields.get("state", "open") in ("all", each["state"])]
    return [each for each in pulls if fields.get("head") in (None, each["head"]["label"])][::-1]


@route("POST", "pulls")
def open_pull(hub, user, fields):
    require({fields["head"], fields["base"]} <= set(hub.branches), 422, "Validation Failed")
    require(not list_pulls(hub, user, {"head": f"owner:{fields['head']}"}), 422, "It exists")
    pull = open_issue(hub, user, fields)
    pull |= {"pull_request": {}, "draft": fields.get("draft", False), "merged_at": None}
    pull["node_id"] = f"PR_{pull['number']}"
    for end in ("head", "base"):
        name = fields[end]
        pull[end] = {"label": f"owner:{name}", "sha": hub.branches[name], "repo": hub.details}
    return pull


@route("POST", "graphql")
def change_draft(hub, user, fields):
    if hub.rights[user] != "write":
        return {"data": None, "errors": [{"type": "FORBIDDEN"}]}
    name = re.search(r"\{ (\w+)\(input: \{pullRequestId: \$id\}\)", fields["query"])[1]
    drafts = {"convertPullRequestToDraft": True, "markPullRequestReadyForReview": False}
    hub.issue(fields["variables"]["id"].removeprefix("PR_"))["draft"] = drafts[name]
    return {"data": {name: {}}}


@contextmanager
def serve(request, monkeypatch):
    with Github().serving(monkeypatch, "github", "/api/v3") as rig:
        yield rig
