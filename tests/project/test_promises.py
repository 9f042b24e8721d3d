"""What a release has made public or stored keeps working in every later one."""

import json
import re
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from inspect import signature

import pytest

from signoff import api
from signoff.config.home import find_home
from support.paths import TESTS
from support.projects import HONEST, PYTEST, writes
from support.stores import cli

RELEASES = sorted(path.parent for path in TESTS.glob("stored/*/seen.json"))
MANUAL = (TESTS.parent / "docs/python.md").read_text()


def part_of(now, then):
    """A later release may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: part_of(now[key], then[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(part_of, now, then))
    return now


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_a_release_stored_opens_whole_and_can_move(release, postgres, project, monkeypatch):
    monkeypatch.chdir(project.root)
    (home := find_home()).create()
    with tarfile.open(release / "files.tar.gz") as files:
        files.extractall(home.state)
    with closing(sqlite3.connect(home.state / "signoff.db")) as database:
        database.executescript((release / "store.sql").read_text())
    seen = json.loads((release / "seen.json").read_text())
    assert len(seen) > 10
    assert part_of({line: cli(*line.split()) for line in seen}, seen) == seen
    cli("store", "migrate", "--to", postgres.new_database())
    assert part_of({line: cli(*line.split()) for line in seen}, seen) == seen
    cli("gate", "approve", "g1")
    assert cli("should-run", "export")["todo"]["text"] == "Beta"


def test_the_public_api_is_what_the_manual_lists():
    def plain(method):
        given = list(signature(method).parameters.values())[1:]
        bare = [each.replace(annotation=each.empty) for each in given]
        return str(signature(lambda: None).replace(parameters=bare)).replace("'", '"')

    methods = {name: each for name, each in vars(api.Signoff).items() if not name.startswith("_")}
    listed = re.findall(r"(?m)^\| `(\w+\(.*?\))`", MANUAL)
    assert sorted(listed) == sorted(name + plain(each) for name, each in methods.items())
    assert [n for n in [*api.__all__, *api.Options.__annotations__] if f"`{n}`" not in MANUAL] == []


def test_check_takes_every_argument_that_was_released(project):
    released = {"base": "HEAD", "head": None, "test": None, "check": None, "task": ""}
    signoff = api.Signoff(project.root)
    job = signoff.wait(signoff.check(**released, expect=None, sandbox=None).id)
    assert [reason.code for reason in job.reasons] == ["no-change"]


def test_the_example_in_the_manual_runs(project):
    project.commit({"signoff.toml": f'checks.default.commands = ["{PYTEST}"]'})
    project.agent(writes(HONEST))
    [code] = re.findall(r"(?s)```python\n(.*?)```", MANUAL)
    said = subprocess.check_output([sys.executable, "-c", code], cwd=project.root, text=True)
    assert said == "['pager.py', 'test_pager.py']\n"
