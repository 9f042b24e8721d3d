"""What each page of the dashboard costs with 1,000 and 100,000 jobs, and with huge files."""

import os
import random
import resource
import time
import tracemalloc
from contextlib import ExitStack
from statistics import median
from unittest.mock import patch

import httpx2

from benchmarks._measure import SCALE, Figure
from benchmarks._repository import WORDS, environment, make_repository
from signoff.api import Signoff
from signoff.config.home import home_at
from signoff.goals import gates, todos
from signoff.goals import goal as goals
from signoff.proof.verdict import Reason
from signoff.store import outbox
from signoff.store.budgets import Limits
from signoff.store.owner import open_store
from signoff.web import render
from signoff.web.server import start
from support.nights import amend, spec_for, store_job

SIZES, RUNS = (1000, 100_000 * SCALE), 15
DIFF_LINES, LOG_MB, GOALS, GOAL_JOBS = 50_000, 100, 10, 40
LARGE, FINDINGS = "src/large.py", 20
PAGES = ["/", "/jobs", "/jobs?before=500", "/jobs?verdict=review&agent=codex", "/jobs?q=config"]
PAGES += ["/jobs?q=absent", "/jobs?q=even+odd", "/jobs/JOB", "/goals", "/goals/g0", "/agents"]
PAGES += [
    "/jobs?q=abc",
    "/jobs?q=分页错误",
    "/jobs?agent=codex&model=unknown&repo=r",
]
PAGES += ["/outbox", "/jobs/JOB/diff", f"/jobs/JOB/diff?start={DIFF_LINES - 400}", "/jobs/JOB/log"]


def run(folder):
    make_repository(folder / "repo", env := environment(folder), 1)
    code = (f"value_{n} = compute({n}, 'text')\n" for n in range(DIFF_LINES))
    (folder / "repo" / LARGE).write_text("".join(code))
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, env))
        client, sites = stack.enter_context(httpx2.Client(trust_env=False, timeout=60)), []
        for size in SIZES:
            job = _fill(home := home_at(folder / str(size)), folder / "repo", size)
            link, stop = start(home, 0)
            stack.callback(stop)
            sites.append([link.replace("?token=", "") + p.replace("JOB", job) for p in PAGES])
        for page, *urls in zip(PAGES, *sites, strict=True):
            turns = [[_cost(client, url) for url in urls] for _ in range(RUNS)]
            few, many = (median(column) for column in zip(*turns, strict=True))
            yield Figure(f"CPU of {page} at {SIZES[1]:,} jobs", many * 1000, 200, "ms")
            yield Figure(f"The same over {SIZES[0]:,} jobs", many / few, 2)
        tracemalloc.start()
        for url in sites[1][-3:]:
            _cost(client, url)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        yield Figure(f"Memory to page {DIFF_LINES:,} lines and {LOG_MB} MB of log", peak, 5, "MB")


def _cost(client, url):
    """CPU seconds of the server, its git and the client, for a page's first view."""
    render._as_html.cache_clear()

    def used():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    before = used()
    client.get(url).raise_for_status()
    return used() - before


def _fill(home, repo, size):
    """Made-up jobs, a message for each and some goals; then one real job, whose id this gives."""
    chance = random.Random(0)
    with open_store(home) as store, store.transaction() as tx:
        for number in range(GOALS):
            goals.create(tx, goals.Goal(f"g{number}", "Measure", "/", goals.Terms()), Limits())
            gates.open_gate(tx, f"g{number}", "May it?")
        for number in range(SIZES[0]):
            task = " ".join(
                [*chance.sample(WORDS, 8), ("even", "odd 分页错误")[number % 2], str(number)]
            )
            spec = spec_for(task, agent=chance.choice(["codex", "claude", "gemini", "local"]))
            verdict = chance.choice(["proven", "proven", "review", "rejected"])
            reasons = [Reason("no-witness", "No test fails without it.")] * (verdict != "proven")
            job = store_job(tx, spec, verdict, usd=0.2, says="pass", reasons=reasons, seconds=1)
            outbox.add(tx, job, "hook", task)
            if number < GOALS * GOAL_JOBS:
                todos.add(tx, name := f"g{number % GOALS}", task)
                spent = {"agent": spec.agent, "usd": 0.2, "hours": 0.1, "held": 0, "at": tx.now}
                tx.insert("charges", job=job, round=1, scope=f"goal:{name}", **spent)
        tx.change("UPDATE messages SET state = 'delivered'")
        tx.change("DELETE FROM events")
        _multiply(tx, size // SIZES[0])
    signoff = Signoff(repo, home=home.state)
    job = signoff.wait(signoff.check(test="true").id).id
    lines = range(1, DIFF_LINES, DIFF_LINES // FINDINGS)
    amend(job, home, reasons=[Reason("unrun-lines", "No test runs it.", LARGE, n) for n in lines])
    with (home.job(job) / "log").open("w") as log:
        log.writelines(f"{'.' * 63}\n" * 2**14 for _ in range(LOG_MB))
    return job


def _multiply(tx, times):
    """Copy the stored jobs and messages under new ids, which is far quicker than ending each."""
    tx.change("CREATE TEMP TABLE copies (copy INTEGER)")
    tx.database.execute_many("INSERT INTO copies VALUES (:n)", [{"n": n} for n in range(1, times)])
    number = f"number + copy * {SIZES[0]}"
    changes = {
        "jobs": {"id": "id || copy"},
        "rounds": {"job": "job || copy"},
        "summaries": {"number": number, "job": "job || copy"},
        "terms": {"number": number},
        "messages": {"number": number, "key": "key || copy"},
    }
    for table, changed in changes.items():
        columns = [changed.get(name, name) for name in tx.row(f"SELECT * FROM {table} LIMIT 1")]
        tx.change(f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {table} CROSS JOIN copies")
