"""Routes, and the guard before them.

The token is the first part of every path. A cookie would be sent to every other port on loopback,
where an agent's code may be listening.
"""

import re
import secrets
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from signoff.config.home import Home
from signoff.errors import Unavailable, explain
from signoff.store.db import Row
from signoff.web import pages
from signoff.web.actions import ACTIONS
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
        self.token = secrets.token_hex(16)
        self.csrf = secrets.token_hex(16)
        self.root = f"/{self.token}"
        routes = [Route(path, partial(self._page, page)) for path, page in PAGES.items()]
        routes += [Route("/act", self._act, methods=["POST"])]
        static = Mount("/static", StaticFiles(directory=STATIC))
        self.app = Starlette(
            routes=[routes[0], Mount(self.root, routes=[*routes, static])],
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._guard)],
        )

    async def _guard(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        host = request.headers.get("host", "")
        path = request.scope["path"]
        token = path[1:].partition("/")[0] or request.query_params.get("token", "")
        if not LOOPBACK.fullmatch(host):
            response = _refusal("The dashboard answers only at 127.0.0.1 and localhost.")
        elif request.headers.get("origin") not in (None, f"http://{host}"):
            response = _refusal("The dashboard takes no requests from other sites.")
        elif not _same(token, self.token):
            response = _refusal("Open the link that `signoff web` printed. It is new each time.")
        else:
            response = await proceed(request)
        response.headers.update(HEADERS)
        return response

    def _page(self, page: Callable[[Home, pages.Query], Row], request: Request) -> Response:
        query = {**request.query_params, **request.path_params}
        here = request.scope["path"].removeprefix(self.root)
        try:
            view = page(self.home, query) | {"here": here, "done": query.get("done")}
        except Exception as error:
            return self._failure(error, here)
        return HTMLResponse(render(page.__name__, **view, root=self.root, csrf=self.csrf))

    async def _act(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM:
                return _refusal("That is over the limit of 1 MB. Go back and shorten it.", 413)
        try:
            form = dict(parse_qsl(body.decode(), errors="strict"))
        except UnicodeDecodeError:
            return _refusal("That form is not UTF-8 text. Send it as UTF-8.", 400)
        if not _same(form.get("csrf", ""), self.csrf):
            return _refusal("That form is not from this dashboard. Load the page again.")
        action = form.get("action", "")
        if action not in ACTIONS:
            return _refusal(f"The action must be one of {', '.join(ACTIONS)}.", 400)
        text = form.get("text", "").replace("\r\n", "\n").strip() or None
        back = f"/{quote(form.get('back', '').lstrip('/'))}"
        subject = form.get("job" if action == "resume" else "id", "")
        try:
            await run_in_threadpool(ACTIONS[action], self.home, subject, text)
        except Exception as error:
            return self._failure(error, back, text)
        return RedirectResponse(f"{self.root}{back}?done={action}", 303)

    def _failure(self, error: Exception, here: str, typed: str | None = None) -> Response:
        known = explain(error)
        if not known:
            raise error
        status = 503 if isinstance(known, Unavailable) else 404 if "unknown" in known.code else 409
        view = {"message": known.message, "typed": typed, "here": here, "done": None}
        return HTMLResponse(render("error", **view, root=self.root), status)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(message: str, status: int = 403) -> Response:
    return PlainTextResponse(f"{message}\n", status)
