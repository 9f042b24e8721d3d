"""Serving the dashboard on loopback, from a thread."""

import os
import socket
import threading
from collections.abc import Callable

import uvicorn

from signoff.app.storage import store_in_use
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.web.app import Dashboard


def start(home: Home, port: int = 0) -> tuple[str, Callable[[], None]]:
    """Start the dashboard. It returns its link, which works at once, and a function to stop it.

    Port 0 is any free one.
    """
    store_in_use(home)  # a store that cannot be opened is reported now, and not on every page
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        message = f"The dashboard cannot use port {port}: {os.strerror(error.errno or 0)}."
        raise SignoffError("port-taken", f"{message} Choose another with `--port`.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each page waits 40 ms
    dashboard = Dashboard(home)
    config = uvicorn.Config(
        dashboard.app,
        log_config=None,
        access_log=False,  # paths hold the token
        proxy_headers=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="web", daemon=True)
    link = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={dashboard.token}"
    thread.start()

    def stop() -> None:
        server.should_exit = True
        thread.join()

    return link, stop
