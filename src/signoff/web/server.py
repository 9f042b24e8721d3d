"""Serving the dashboard on loopback, from a thread."""

import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack

import uvicorn

from signoff.app.storage import store_in_use
from signoff.config.home import Home
from signoff.web.access import link_to, listening
from signoff.web.app import Dashboard


def start(home: Home, port: int = 0) -> tuple[str, Callable[[], None]]:
    """Start the dashboard. It returns its link, which works at once, and a function to stop it.

    Port 0 is the one that it used last, or else any free one.
    """
    store_in_use(home)  # a store that cannot be opened is reported now, and not on every page
    stack = ExitStack()
    listener = stack.enter_context(listening(home, port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each page waits 40 ms
    config = uvicorn.Config(
        Dashboard(home).app,
        log_config=None,
        access_log=False,  # paths hold the token
        proxy_headers=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="web", daemon=True)
    link = link_to(home, listener.getsockname()[1])
    thread.start()

    def stop() -> None:
        server.should_exit = True
        thread.join()
        stack.close()

    return link, stop
