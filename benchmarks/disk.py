"""What jobs that are not accepted leave on the disk, with no command to clean up after them."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks._measure import Figure
from benchmarks._repository import environment, make_repository

FILES = 5000
BASES = int(os.environ.get("BENCH_BASES", 20))
JOBS_ON_EACH = 5
CHANGED_BY_A_BASE = 10  # files
AGENT = 'head -c 3000 /dev/urandom | base64 > "notes-$$.txt"; echo "LIMIT = 1" >> "$0"'
EDITED = "src/part0/unit0/module0.py"
JOB = [sys.executable, "-P", "-m", "signoff", "run", "Add a limit", "--test", "false", "--json"]
MB = 2**20


def run(folder):
    root, home, env = folder / "repo", folder / "home", environment(folder)
    make_repository(root, env, FILES)
    home.mkdir()
    (home / "config.toml").write_text(
        f'[limits]\nmax_jobs = {JOBS_ON_EACH}\n[agents.instant]\nkind = "command"\n'
        f"max_concurrent = {JOBS_ON_EACH}\nrepair_rounds = 0\n"
        f"command = {json.dumps(['sh', '-c', AGENT, EDITED])}\n"
    )
    sizes = []
    for base in range(BASES):
        _commit_on_main(root, env, base)
        with ThreadPoolExecutor(JOBS_ON_EACH) as pool:
            list(pool.map(lambda _: _rejected_job(root, env), range(JOBS_ON_EACH)))
        sizes.append(_size(home))
    files = _size(root / "src")
    jobs = BASES * JOBS_ON_EACH
    detail = f"{sizes[-1] / MB:.0f} MB against {files / MB:.0f} MB."
    what = f"Left by {jobs} rejected jobs on {BASES} bases, over the repository's files"
    yield Figure(what, sizes[-1] / files, 6, "x", detail)
    later_bases = BASES // 2
    growth = (sizes[-1] - sizes[-1 - later_bases]) / (later_bases * JOBS_ON_EACH)
    yield Figure("Each further job, with its share of a new base", growth / MB, 1, "MB")


def _commit_on_main(root, env, number):
    for path in sorted(root.glob(f"src/part{number + 1}/*/*.py"))[:CHANGED_BY_A_BASE]:
        path.write_text(f"{path.read_text()}VERSION = {number}\n")
    subprocess.run(["git", "commit", "-qam", f"Base {number}"], cwd=root, env=env, check=True)


def _rejected_job(root, env):
    record = json.loads(subprocess.run(JOB, cwd=root, env=env, capture_output=True).stdout)
    assert record.get("verdict") == "rejected" and len(record["changed_files"]) == 2, record


def _size(folder):
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) * 1024
