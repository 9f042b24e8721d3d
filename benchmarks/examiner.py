"""What an examiner adds to a job's time, when it works as long as the author."""

import json
import sys
import time

from benchmarks._measure import Figure, measure
from benchmarks._repository import environment
from benchmarks._waiting_suite import FIXED, NEW_TESTS, TEST, make_project
from support.projects import reporting, writes

AGENT_SECONDS = 60
RUN = [sys.executable, "-P", "-m", "signoff", "run", "Round up", "--test", TEST, "--json"]


def run(folder):
    root, env = folder / "repo", environment(folder)
    make_project(root, env)
    old_tests = (root / "test_part0.py").read_text()
    scripts = {
        "author": writes({"part0.py": FIXED, "test_part0.py": old_tests + NEW_TESTS}),
        "examiner": writes({"test_exam.py": f"import part0 as module\n{NEW_TESTS}"}),
    }
    config = folder / "home/config.toml"
    config.parent.mkdir(exist_ok=True)
    _configure(config, scripts, seconds=0)
    _time_a_job(root, env, "none")  # caches the base's run, which the examiner would hide
    _configure(config, scripts, AGENT_SECONDS)
    alone, examined = (_time_a_job(root, env, name) for name in ("none", "examiner"))
    detail = f"{examined:.1f} s against {alone:.1f} s."
    yield Figure("A job with an examiner over one without", examined / alone, 1.15, "x", detail)


def _configure(config, scripts, seconds):
    tables = (
        f'[agents.{name}]\nkind = "command"\ncommand = {reporting(f"sleep {seconds}; {script}")}\n'
        for name, script in scripts.items()
    )
    config.write_text("".join(tables))


def _time_a_job(root, env, examiner):
    started = time.monotonic()
    cost = measure([*RUN, "--agent", "author", "--examiner", examiner], cwd=root, env=env)
    assert json.loads(cost.stdout)["verdict"] == "proven", cost.stdout
    return time.monotonic() - started
