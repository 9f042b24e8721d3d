"""Routes, and the guard before them.

The token is the first part of every path. A cookie would be sent to every other port on loopback,
where an agent's code may be listening.
"""

import hmac
import re
import secrets
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, quote

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from signoff.app.buttons import ACTIONS, Press
from signoff.app.decisions import LineComment
from signoff.config.home import Home
from signoff.errors import Unavailable, explain
from signoff.store.db import Row
from signoff.web import pages
from signoff.web.access import token_of
from signoff.web.actions import Actions
from signoff.web.render import STATIC, render

PAGES = {
    "/": pages.inbox,
    "/jobs": pages.jobs,
    "/jobs/{id}": pages.job,
    "/jobs/{id}/diff": pages.diff,
    "/jobs/{id}/exam": pages.exam,
    "/jobs/{id}/log": pages.log,
    "/goals": pages.goals,
    "/goals/{id}": pages.goal,
    "/agents": pages.agents,
    "/outbox": pages.outbox,
}
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # any port, for an SSH tunnel
MAX_FORM = 2**20
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Dashboard:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.actions = Actions(home)
        routes = [Route(path, partial(self._page, page)) for path, page in PAGES.items()]
        routes += [Route("/act", self._act, methods=["POST"])]
        static = Mount("/static", StaticFiles(directory=STATIC))
        self.app = Starlette(
            routes=[routes[0], Mount("/{token}", routes=[*routes, static])],
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._guard)],
        )

    @property
    def root(self) -> str:
        """The start of every path. The token is read each time, since it can be renewed."""
        return f"/{token_of(self.home)}"

    async def _guard(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        host = request.headers.get("host", "")
        path = request.scope["path"]
        token = path[1:].partition("/")[0] or request.query_params.get("token", "")
        request.state.root = self.root
        if not LOOPBACK.fullmatch(host):
            response = _refusal("The dashboard answers only at 127.0.0.1 and localhost.")
        elif request.headers.get("origin") not in (None, f"http://{host}"):
            response = _refusal("The dashboard takes no requests from other sites.")
        elif not _same(f"/{token}", request.state.root):
            response = _refusal("This is not the dashboard's link. `signoff web` prints it.")
        else:
            response = await proceed(request)
        response.headers.update(HEADERS)
        return response

    def _page(self, page: Callable[[Home, pages.Query], Row], request: Request) -> Response:
        query = {**request.query_params, **request.path_params}
        root = request.state.root
        here = request.scope["path"].removeprefix(root)
        frame = {"root": root, "here": here, "csrf": _csrf(root)}
        frame["notice"] = self.actions.take_notice(query.get("notice", ""))
        frame |= {"merging": self.actions.merging(), "failed_merges": self.actions.failed_merges()}
        try:
            view = page(self.home, query)
        except Exception as error:
            return _failure(error, frame)
        return HTMLResponse(render(page.__name__, **view, **frame))

    async def _act(self, request: Request) -> Response:
        root = request.state.root
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM:
                return _refusal("That is over the limit of 1 MB. Shorten it.", 413)
        try:
            form = dict(parse_qsl(body.decode(), errors="strict"))
        except UnicodeDecodeError:
            return _refusal("That form is not UTF-8 text. Send it as UTF-8.", 400)
        if not _same(form.get("csrf", ""), _csrf(root)):
            return _refusal("That form is not from this dashboard. Load the page again.")
        action = form.get("action", "")
        if action not in ACTIONS:
            return _refusal(f"The action must be one of {', '.join(ACTIONS)}.", 400)
        text = form.get("text", "").replace("\r\n", "\n").strip() or None
        back = f"/{quote(form.get('back', '').lstrip('/'))}"
        try:
            comments = msgspec.json.decode(form.get("comments", "[]"), type=list[LineComment])
        except msgspec.DecodeError as error:
            return _refusal(f"The comments on lines cannot be read: {error}.", 400)
        subject, seen, into = form.get("id", ""), form.get("seen"), form.get("into")
        press = Press(action, subject, seen, text, comments, into)
        try:
            notice = await run_in_threadpool(self.actions.perform, press)
        except Exception as error:
            return _failure(error, {"root": root, "here": back, "notice": None}, text)
        return RedirectResponse(f"{root}{back}?notice={notice}", 303)


def _failure(error: Exception, frame: Row, typed: str | None = None) -> Response:
    known = explain(error)
    if not known:
        raise error
    status = 503 if isinstance(known, Unavailable) else 404 if "unknown" in known.code else 409
    return HTMLResponse(render("error", **frame, message=known.message, typed=typed), status)


def _csrf(root: str) -> str:
    """It follows from the token, so a form is good for as long as its link is."""
    return hmac.new(root.encode(), b"csrf", "sha256").hexdigest()


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(message: str, status: int = 403) -> Response:
    return PlainTextResponse(f"{message}\n", status)
