"""What the whole proof costs on real commits, beside one run of the suite and beside mutmut.

`BENCH_PROJECTS` names a TOML file of your own clones. Without it, a generated project stands in.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

import msgspec

from benchmarks import _waiting_suite
from benchmarks._measure import Figure, measure
from benchmarks._mutmut import measure_mutmut
from benchmarks._repository import environment
from signoff.words import last_line

SIGNOFF = [sys.executable, "-P", "-m", "signoff"]
MEDIAN_RUNS, MOST_RUNS = 2, 4
ACCEPTED = (0, 3)  # how `proven` and `review` exit


class Project(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    clone: str  # at the commit to judge, with its dependencies installed
    test: str
    mutmut: str | None = None  # the program in the clone's environment, from the clone
    mutmut_args: tuple[str, ...] = ()  # for its pytest, such as a `--deselect`


def run(folder):
    env = environment(folder) | {"KF_RULE_CACHE_DIR": str(folder / "rules")}
    del env["PYTHONPYCACHEPREFIX"]  # a plain run has the caches that its user's would have
    generated = _generate(folder / "generated", env)
    _check(generated.clone, "true", env)  # compiles the secret rules
    ratios, beside_mutmut = [], []
    for name, project in (_listed() or {"generated": generated}).items():
        plain, first, cached, record = _measure(project, env)
        ratios.append(cached.seconds / plain.seconds)
        detail = (
            f"A plain run: {plain.seconds:.1f} s, CPU {plain.cpu:.1f} s. "
            f"Base cached: {_beside(cached, plain)}. First proof: {_beside(first, plain)}. "
            f"It is `{record['verdict']}`: {_held(record)}."
        )
        if project.mutmut:
            mutmut, count = measure_mutmut(project, record["changed_files"], folder / name, env)
            if count:
                beside_mutmut.append(cached.seconds / mutmut.seconds)
                detail += f" mutmut, {count} mutants: {_beside(mutmut, plain)}."
            else:
                detail += f" mutmut tried no mutant: {last_line(mutmut.stdout)}"
        yield Figure(f"{name}, over a plain run", ratios[-1], MOST_RUNS, "x", detail)
    yield Figure("The median project, over a plain run", median(ratios), MEDIAN_RUNS)
    if beside_mutmut:
        yield Figure("The median project, over mutmut", median(beside_mutmut), 1 / 3)


def _listed():
    if "BENCH_PROJECTS" not in os.environ:
        return {}
    text = Path(os.environ["BENCH_PROJECTS"]).read_bytes()
    return msgspec.toml.decode(text, type=dict[str, Project])


def _measure(project, env):
    """The first plain run warms its caches. The others stand on either side of the proofs."""

    def plain():
        return measure(["sh", "-c", project.test], cwd=project.clone, env=env, memory=False)

    plain()
    before = plain()
    first = _check(project.clone, project.test, env)
    cached = _check(project.clone, project.test, env)
    quicker = min(before, plain(), key=lambda cost: cost.seconds)
    return quicker, first, cached, json.loads(cached.stdout)


def _check(clone, test, env):
    argv = [*SIGNOFF, "check", "--json", "--base=HEAD^", "--head=HEAD", f"--test={test}"]
    return measure(argv, cwd=clone, env=env, exits=ACCEPTED, memory=False)


def _beside(cost, plain):
    clock, cpu = cost.seconds / plain.seconds, cost.cpu / plain.cpu
    return f"{cost.seconds:.1f} s ({clock:.2f} x), CPU {cost.cpu:.1f} s ({cpu:.2f} x)"


def _held(record):
    held = sum(len(file["held"]) for file in record["lines"])
    survived = sum(len(file["run"]) for file in record["lines"])
    return f"{held} of {held + survived} mutants caught"


def _generate(root, env):
    _waiting_suite.make_project(root, env)
    (root / "part0.py").write_text(_waiting_suite.FIXED)
    with (root / "test_part0.py").open("a") as tests:
        tests.write(_waiting_suite.NEW_TESTS)
    commit = "git -c user.name=B -c user.email=b@b commit -qam Fix"
    subprocess.run(commit.split(), cwd=root, env=env, check=True)
    return Project(str(root), _waiting_suite.TEST)
