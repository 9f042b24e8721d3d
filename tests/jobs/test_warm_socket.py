"""A warm runner's socket, whose path may be longer than an address can be."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from signoff.admission import warm
from signoff.config.home import home_at
from signoff.store.jobs import Lease


def test_a_round_is_handed_over_in_a_deep_home_with_no_proc(tmp_path, monkeypatch):
    exists = Path.exists
    monkeypatch.setattr(Path, "exists", lambda p: not p.is_relative_to("/proc") and exists(p))
    monkeypatch.setattr(warm, "IDLE_SECONDS", 10)
    home, listening, lease = home_at(tmp_path / ("deep" * 30)), Event(), Lease("job", 2)
    with ThreadPoolExecutor() as pool, (tmp_path / "lock").open("w") as lock:
        waiting = pool.submit(warm.await_round, home, "work", "job", 1, listening.set)
        assert listening.wait(5)
        assert warm.hand_over(home, "work", lease, lock.fileno())
        given, descriptor = waiting.result()
        assert given == lease and os.path.sameopenfile(descriptor, lock.fileno())
        os.close(descriptor)
