"""Eight dependent steps on toolz, a real library with its own tests, while its main moves."""

import shutil
import subprocess
from pathlib import Path

import pytest
import toolz

from support.mishaps import spawn
from support.projects import PYTEST, Project, eventually, says
from support.serving import by_brief
from support.stores import cli

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

CHECK = f"{PYTEST} toolz --ignore toolz/tests/test_package.py"  # that one reads the installed copy
STATS, TESTS = "toolz/stats.py", "toolz/tests/test_stats.py"
# Each step's function, what it returns, and its answer for [1, 1, 2, 8].
STEPS = [
    ("most_common", "max(frequencies(seq).items(), key=lambda pair: pair[1])[0]", "1"),
    ("average", "sum(seq) / len(seq)", "3"),
    ("spread", "max(seq) - min(seq)", "7"),
    ("deviations", "[each - average(seq) for each in seq]", "[-2, -2, -1, 5]"),
    ("variance", "average([each**2 for each in deviations(seq)])", "8.5"),
    ("midrange", "min(seq) + spread(seq) / 2", None),  # it has no test, so it needs review
    ("outliers", "[each for each in seq if each > average(seq)]", "[8]"),
    ("summary", "(most_common(seq), variance(seq), outliers(seq))", "(1, 8.5, [8])"),
]
QUESTION = (
    "STATUS: blocked\nTESTS: not run\nNOT_DONE: Is the spread a range or a quartile?\nNOTE: -\n"
)
SETTLE = (
    f"sed -i '/^<<<<<<</d; /^=======/d; /^>>>>>>>/d' {STATS}\n"
    f"if grep -q 'def tally' toolz/itertoolz.py; then sed -i s/frequencies/tally/g {STATS}; fi"
)


def step_script(name, body, answer):
    script = f"printf '\\n\\ndef {name}(seq):\\n    return {body}\\n' >> {STATS}\n"
    if answer:
        test = f"def test_{name}():\\n    assert stats.{name}([1, 1, 2, 8]) == {answer}"
        script += f"printf '\\n\\n{test}\\n' >> {TESTS}\n"
    return script


def agent():
    scripts = {f"CODE_{step[0]}": step_script(*step) for step in STEPS}
    starts = f"echo 'from toolz.itertoolz import frequencies' > {STATS}\n"
    starts += f"echo 'from toolz import stats' > {TESTS}\n"
    scripts["CODE_most_common"] = starts + scripts["CODE_most_common"]
    asks = f'case "$brief" in *"The plain range"*) ;; *) {says(QUESTION)}exit;; esac\n'
    scripts["CODE_spread"] = asks + scripts["CODE_spread"]
    return by_brief(**{"'Make the two work'": SETTLE}, **scripts)


def plan():
    return "".join(
        f'[[jobs]]\nid = "{name}"\ntask = "Add stats.{name}\\n\\nCODE_{name}"\n'
        f"after = {[STEPS[number - 1][0]] if number else []}\n"
        for number, (name, _, _) in enumerate(STEPS)
    )


def needed(kind):
    """The one thing that needs a person, once it is of this kind. Reading is not counted."""

    def find():
        items = [item for item in cli("status")["attention"] if item["kind"] != "unproven"]
        assert {item["kind"] for item in items} <= {kind}, items
        return items

    [item] = eventually(find, 900, pause=2)
    return item


def test_eight_steps_reach_a_green_main_in_four_commands(tmp_path, monkeypatch):
    root = tmp_path / "toolz"
    for package in ("toolz", "tlz"):
        source = Path(toolz.__file__).parent.with_name(package)
        shutil.copytree(source, root / package, ignore=shutil.ignore_patterns("__pycache__"))
    project = Project(root, {".gitignore": "__pycache__\n.pytest_cache\n"})
    monkeypatch.chdir(root)
    project.agent(agent())
    (tmp_path / "plan.toml").write_text(plan())
    cli("goal", "new", "stats", "--objective", "Simple statistics", "--test", CHECK)
    cli("todo", "add", "stats", "--from", str(tmp_path / "plan.toml"))

    with spawn(project, "serve", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as serve:
        try:
            question = needed("gate")
            assert "a range or a quartile" in question["text"]
            old = [path for path in root.rglob("*.py") if "frequencies" in path.read_text()]
            project.commit({path: path.read_text().replace("frequencies", "tally") for path in old})
            cli("gate", "approve", question["id"], "--note", "The plain range")

            review = needed("gate")
            assert "midrange" in review["text"]
            project.git("merge", "-q", "--squash", "signoff/goal/stats~1")
            project.commit({}, "The first four steps")
            cli("approve", review["job"])

            needed("promote")
            theirs = (root / STATS).read_text() + "\n\ndef first(seq):\n    return seq[0]\n"
            main = project.commit({STATS: theirs})
            assert not cli("goal", "show", "stats")["ready_to_promote"]
            assert needed("promote")["next"] == "signoff merge stats"
            cli("merge", "stats")
        finally:
            serve.terminate()

    assert project.git("rev-parse", "main^1") == main
    assert (project.branches(), project.git("status", "--porcelain")) == (["main"], "")
    source = (root / STATS).read_text()
    assert all(source.count(f"def {name}(") == 1 for name, *_ in [*STEPS, ["first"]])
    tested = subprocess.run([*CHECK.split(), "-v"], capture_output=True, text=True)
    assert tested.returncode == 0 and "test_stats.py ......." in tested.stdout
    assert cli("status")["attention"] == []
    assert cli("goal", "show", "stats")["merged"]
