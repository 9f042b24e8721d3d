"""Starting to reclaim disk space when that is due. `status` calls this, so it must load quickly."""

import time
from contextlib import suppress

from signoff.config.home import Home
from signoff.store.fence import FENCE_FILE
from signoff.words import HOUR


def reclaim_soon(home: Home) -> None:
    """Start a process that reclaims space, unless one was started in the last hour."""
    mark = home.state / "reclaimed"
    with suppress(OSError):
        last = mark if mark.exists() else home.state / FENCE_FILE  # that is as old as the home
        if abs(time.time() - last.stat().st_mtime) > HOUR:
            from signoff.process import start_detached

            mark.touch()
            start_detached("signoff.jobs.reclaim", home.config, home.state)
