"""Jobs, goals and messages, with runners and `serve` killed at random. `make crash` runs 500."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from signoff.api import Signoff
from support.mishaps import spawn
from support.projects import eventually
from support.services import webhook
from support.stores import cli

TODOS = 10  # in each goal, which may spend `SPARE` more jobs on rounds that were killed
SPARE = 25
# It adds to its file in each round, so that edits which were lost would show.
AGENT = 'name=$(grep -o "todo-[0-9]*" | head -n 1); echo edit >> "$name.md"; sleep 0.2'


def own_files(project):
    """All but objects, and Signoff's branches."""
    added = (".git/objects/", ".git/refs/heads/signoff/", ".git/logs/refs/heads/signoff/")
    return {
        path: data for path, data in project.fingerprint().items() if not path.startswith(added)
    }


def processes_of(home):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and str(home) in " ".join(process.cmdline()):
                found.append(process.cmdline())
    return found


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_nothing_is_lost_repeated_overspent_or_left_running(project, monkeypatch):
    count, rng = int(os.environ.get("CRASH_JOBS", 20)), random.Random(1)
    monkeypatch.chdir(project.root)
    goals = [f"g{number}" for number in range(count // TODOS)]
    with webhook.serve() as hook:
        project.agent(AGENT, f'default_channel = "hook"\n[channels.hook]\n{hook.settings}')
        project.write({"mine.txt": "Uncommitted"})
        before, kills = own_files(project), Counter()
        for goal in goals:
            limits = ["--max-jobs", str(TODOS + SPARE), "--stall-after", "99"]
            cli("goal", "new", goal, "--test", "true", *limits)
            for number in range(TODOS):
                cli("todo", "add", goal, f"todo-{number}")
        while (status := cli("status")) and {card["reason"] for card in status["goals"]} != {
            "done"
        }:
            assert {item["kind"] for item in status["attention"]} <= {"gate", "promote", "pending"}
            for gate in (item for item in status["attention"] if item["kind"] == "gate"):
                cli("gate", "approve", gate["id"])
            with spawn(project, "serve") as server:
                time.sleep(rng.uniform(0.5, 5))
                server.kill()
            kills["serve"] += 1
            pids = [job.pid for job in Signoff().jobs(limit=2000) if job.pid]
            for pid in rng.sample(pids, min(len(pids), 1)):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    kills["runners"] += 1
        eventually(lambda: time.sleep(1) or not cli("outbox", "flush", exits=None)["undelivered"])
    jobs = cli("jobs", "--limit", "9999")
    assert len(jobs) == count and all(job["landed"] for job in jobs)
    for goal in goals:
        assert cli("goal", "show", goal)["spent"]["jobs"] <= TODOS + SPARE
        for job in (job for job in jobs if job["goal"] == goal):
            edits = project.git("show", f"signoff/goal/{goal}:{job['task']}.md").split()
            log = (project.home / "jobs" / job["id"] / "log").read_text()
            assert 1 <= len(edits) <= log.count("is working")
    keys = Counter(key for key, _ in hook.requests)
    ends = {f"job:{job['id']}:{len(job['rounds'])}:hook" for job in jobs}
    assert ends <= keys.keys() and set(keys.values()) == {1}
    assert own_files(project) == before and project.git("fsck", "--no-dangling") == ""
    eventually(lambda: not processes_of(project.home))
    print(f"{count} jobs, {len(keys)} messages; killed: {dict(kills)}")
