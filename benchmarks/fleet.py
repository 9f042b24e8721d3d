"""How soon a killed worker's job is taken over, how workers add up, and what a job costs."""

import signal
import time
from contextlib import suppress
from statistics import median

import psutil
import pytest

from benchmarks._measure import Figure
from benchmarks._parts import prepare
from signoff.api import Signoff
from signoff.config.home import find_home
from signoff.store.owner import open_store
from support.chat_server import say, serve_chat, shell
from support.fleets import Fleet, Temporal
from support.model_server import REPORT
from support.projects import Project, eventually
from support.stores import Postgres

JOBS, MODEL_SECONDS, KILLS = 8, 20, 3


def slowly(request):
    time.sleep(MODEL_SECONDS)
    say(REPORT)(request)


def run(folder):
    prepare()
    script = {"Wait": [shell("echo work > work.md"), slowly], "Warm": [say(REPORT)]}
    with (
        pytest.MonkeyPatch.context() as patch,
        serve_chat(script) as model,
        Postgres(folder, durable=True) as postgres,
        Temporal(folder) as temporal,
        Fleet(folder, postgres.new_database(), temporal.address) as fleet,
    ):
        patch.setenv("SIGNOFF_HOME", str(folder / "home"))
        project = Project(folder / "pager")
        project.git("remote", "add", "origin", str(fleet.origin))
        project.git("push", "-q", "origin", "main")
        project.configure(f'examiner = "none"\n{fleet.client}')
        config = (
            f'[limits]\nmax_jobs = 1\n[agents.script]\nkind = "builtin"\nbase_url = "{model.url}"\n'
        )
        signoff, seconds = Signoff(project.root), []
        for names in ("a", "bcd"):
            for name in names:
                fleet.start_worker(name, config)
            eventually(lambda: _scalar("SELECT COUNT(*) FROM workers") == len(fleet.workers))
            _seconds(signoff, "Warm", len(fleet.workers))
            before = _costs(postgres, temporal)
            seconds.append(_seconds(signoff, "Wait", JOBS))
        database, queue, writes = (
            (b - a) / JOBS for a, b in zip(before, _costs(postgres, temporal), strict=True)
        )
        one, four = seconds
        detail = f"{one:.0f} s against {four:.0f} s: {one / four:.2f} times as fast. "
        detail += f"A job took {writes:.0f} writes, {database:.2f} s of PostgreSQL's CPU "
        detail += f"and {queue:.2f} s of Temporal's."
        yield Figure("Time on four workers over one", four / one, 1 / 3.5, "x", detail)
        takeovers = [_takeover(signoff, fleet) for _ in range(KILLS)]
        yield Figure(
            "The slowest takeover", max(takeovers), 15, "s", f"Median {median(takeovers):.1f} s."
        )


def _seconds(signoff, task, count):
    began = time.monotonic()
    jobs = [signoff.start(task, test="true") for _ in range(count)]
    for job in jobs:
        eventually(lambda job=job: time.sleep(0.25) or signoff.show(job.id).verdict, 600)
    assert task == "Warm" or all(signoff.show(job.id).branch for job in jobs)
    return time.monotonic() - began


def _takeover(signoff, fleet):
    """From the kill until the agent is at work on another machine."""
    job = signoff.start("Wait", test="true")

    def working(rounds):
        found = signoff.show(job.id)
        return found.phase == "work" and len(found.rounds) == rounds and found

    fleet.signal(fleet.name_of({"worker": eventually(lambda: working(1)).worker}), signal.SIGKILL)
    began = time.monotonic()
    eventually(lambda: time.sleep(0.1) or (working(2) and signoff.show(job.id).worker))
    seconds = time.monotonic() - began
    signoff.cancel(job.id)
    return seconds


def _costs(postgres, temporal):
    """This includes the polling of the benchmark's own client."""
    server = psutil.Process(postgres.process.pid)
    database = 0.0
    for each in [*server.children(), server]:  # the server last: it counts those that have ended
        with suppress(psutil.NoSuchProcess):
            database += sum(each.cpu_times()[:4])
    writes = _scalar("SELECT txid_snapshot_xmax(txid_current_snapshot())")
    return database, sum(psutil.Process(temporal.process.pid).cpu_times()[:2]), writes


def _scalar(sql):
    with open_store(find_home()) as store, store.reading() as tx:
        return next(iter(tx.rows(sql)[0].values()))
