"""A real Gitea, behind a proxy that adds the faults."""

import base64
import hashlib
import os
import secrets
import subprocess
import time
from contextlib import contextmanager, suppress
from json import dumps

import httpx2

from support.projects import eventually
from support.services._forge import PEOPLE, ForgeRig
from support.stores import NOT_ROOT, TOOLS, free_port

RIGHTS = ["read:user", "write:issue", "write:repository"]  # as docs/forges.md gives them
KEPT = ("content-type", "link")  # of its headers, by the proxy
SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
MAX_RESPONSE_ITEMS = 5
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""


def password_at(url):
    """Every user's. Each process of a run can work it out."""
    return hashlib.sha256(url.encode()).hexdigest()[:24]


@contextmanager
def running(folder):
    """Its address. It has pages of five, so that every list is paged."""
    program, port = TOOLS / "gitea/bin/gitea", free_port()
    assert program.exists(), "Gitea is missing. Install micromamba, and run `make tools`."
    (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
    command, url = [*NOT_ROOT, program, "-c", folder / "app.ini"], f"http://127.0.0.1:{port}"
    env = {"PATH": f"{program.parent}{os.pathsep}{os.defpath}", "HOME": str(folder), "USER": "git"}
    password = password_at(url)
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([*command, "web"], env=env, cwd=folder, stdout=log, stderr=log)
    try:
        with httpx2.Client(verify=False, trust_env=False, timeout=60) as client:
            while not is_up(client, url):
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(0.1)
            admin = ["--username=root", f"--password={password}", "--email=root@example.invalid"]
            admin += ["--admin", "--must-change-password=false"]
            create = [*command, "admin", "user", "create", *admin]
            subprocess.run(create, env=env, cwd=folder, check=True, capture_output=True)
            for name in PEOPLE:
                user = {"username": name, "email": f"{name}@example.invalid", "password": password}
                user["must_change_password"] = False
                path = f"{url}/api/v1/admin/users"
                client.post(path, json=user, auth=("root", password)).raise_for_status()
        yield url
    finally:
        server.kill()
        server.wait()


def is_up(client, url):
    with suppress(httpx2.TransportError):
        return client.get(f"{url}/api/v1/version").is_success


class Gitea(ForgeRig):
    page = 5
    page_queries = ("?page=1", "?page=2", "?page=3")

    def __init__(self, url):
        self.url, self.name = url, f"pager-{secrets.token_hex(4)}"
        super().__init__(f"owner/{self.name}")
        self.clone_url = f"{url}/{self.repo}.git"
        for user in PEOPLE:
            wanted = {"name": self.name, "scopes": RIGHTS if user == self.bot else ["all"]}
            self.tokens[user] = self._tokens(user, "POST", json=wanted).json()["sha1"]
        self.api(
            "owner", "POST", "/user/repos", name=self.name, private=True, default_branch="main"
        )
        self.grant("bot", "write")
        self.grant("ana", "write")
        self.grant("stranger", "read")

    def push(self, project, *refspecs):
        """As the owner: main, or these. `origin` is set, and holds no login."""
        project.git("config", "remote.origin.url", self.clone_url)
        project.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        self.git(project, "push", "-q", "origin", *(refspecs or ["main"]))
        eventually(lambda: not self.api("owner", "GET", "")["empty"])  # it notices a moment later

    def git(self, project, *args):
        """With the owner's login."""
        login = base64.b64encode(f"owner:{self.tokens['owner']}".encode()).decode()
        return project.git("-c", f"http.extraHeader=Authorization: Basic {login}", *args)

    def grant(self, user, permission):
        """`write`, `read`, or None for no access."""
        method = "PUT" if permission else "DELETE"
        self.api("owner", method, f"collaborators/{user}", permission=permission)

    def review(self, user, number, state, body, *lines):
        """`state` is APPROVED, REQUEST_CHANGES, COMMENT or PENDING. A line is (path, n, text)."""
        comments = [{"path": path, "new_position": n, "body": text} for path, n, text in lines]
        self.api(user, "POST", f"pulls/{number}/reviews", event=state, body=body, comments=comments)

    def merge(self, number):
        """And delete its branch. Gitea refuses until it has looked for conflicts."""
        path = f"/repos/{self.repo}/pulls/{number}/merge"
        how = {"Do": "merge", "delete_branch_after_merge": True}
        eventually(lambda: self.ask("owner", "POST", path, how)[0] == 200)

    def revoke(self):
        """The bot's token."""
        self._tokens(self.bot, "DELETE", f"/{self.name}")

    def _tokens(self, user, method, path="", **options):
        url = f"{self.url}/api/v1/users/{user}/tokens{path}"
        login = user, password_at(self.url)
        return self.client.request(method, url, auth=login, **options).raise_for_status()

    def ask(self, user, method, path, json):
        body = dumps(json) if json else None
        reply = self.forward(f"token {self.tokens[user]}", method, f"/api/v1{path}", body)
        is_json = reply.content and "json" in reply.headers.get("content-type", "")
        return reply.status_code, reply.json() if is_json else reply.text

    def handle(self, request):
        login, kind = (request.headers.get(name, "") for name in ("authorization", "content-type"))
        reply = self.forward(login, request.command, request.path, request.body, kind)
        kept = {name: text for name, text in reply.headers.items() if name in KEPT}
        return reply.status_code, reply.content, kept

    def forward(self, login, method, path, body, kind="application/json"):
        headers = {"authorization": login, "content-type": kind}
        return self.client.request(method, self.url + path, content=body, headers=headers)

    def comments(self, number):
        return self.api("owner", "GET", f"issues/{number}/comments")

    def on_lines(self, number):
        pages = (f"pulls/{number}/reviews{query}" for query in self.page_queries)
        reviews = [each["id"] for page in pages for each in self.api("owner", "GET", page)]
        paths = (f"pulls/{number}/reviews/{review}/comments" for review in reviews)
        return [each for path in paths for each in self.api("owner", "GET", path)]

    def render(self, text):
        return self.api(
            "owner", "POST", "markup", Text=text, Mode="comment", Context=f"/{self.repo}"
        )

    def pings(self):
        """Mentions of the owner, and references to issue 1."""
        mentions = self.api("owner", "GET", "issues?state=all&mentioned_by=owner")
        events = self.api("owner", "GET", "issues/1/timeline") or []
        references = [each["type"] for each in events if "_ref" in each["type"]]
        return [each["title"] for each in mentions] + references


@contextmanager
def serve(request, monkeypatch):
    rig = Gitea(request.getfixturevalue("gitea_server"))
    with rig.serving(monkeypatch, "gitea", "/api/v1"):
        yield rig
