"""A job's checks and policy come from the user, whatever is checked out and whoever asks."""

import json

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.proof.patterns import matches
from support.coordinator import connected
from support.projects import BUGGY, DETECTED, HONEST, NEW_TEST, PYTEST, codes, says, writes
from support.stores import cli

STRICT = '[checks.default]\ncommands = ["test ! -e bad.md"]\n[policy]\nprotected = ["LICENSE"]\n'
LAX = '[checks.default]\ncommands = ["true"]\n'


@pytest.fixture(autouse=True)
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)


@pytest.mark.parametrize("elsewhere", [None, LAX])
def test_a_goal_is_judged_by_its_own_branch(project, elsewhere):
    project.commit({"signoff.toml": STRICT})
    cli("goal", "new", "g")
    project.git("switch", "-qc", "other")
    project.commit({"signoff.toml": elsewhere})
    project.agent("touch bad.md LICENSE\n" + says())
    job = cli("run", "Go", "--goal", "g", exits=1)
    assert (codes(job), job["landed"]) == (["check-failed", "protected-path"], None)
    assert cli("goal", "check", "g", exits=None)["commands"] == ["test ! -e bad.md"]


def test_a_goal_follows_its_branch_and_not_uncommitted_edits(project):
    project.agent("exit 1")
    project.write({"signoff.toml": LAX})
    cli("goal", "new", "g", "--base", "HEAD")
    assert cli("run", "Go", "--goal", "g", exits=1)["commands"] == ["true"]
    project.commit({"signoff.toml": STRICT})
    project.write({"signoff.toml": LAX})
    job = cli("run", "Go", "--goal", "g", exits=1)
    assert job["commands"] == ["test ! -e bad.md"] and "Commit" in job["warnings"][0]


def test_a_goals_relative_base_does_not_move_with_the_checkout(project):
    base = project.commit({"signoff.toml": STRICT})
    project.commit({"signoff.toml": LAX})
    cli("goal", "new", "g", "--base", "HEAD~1")
    project.commit({})
    assert cli("goal", "check", "g", exits=None)["base"] == base


def test_an_agents_files_do_not_choose_the_detected_command(project):
    job = project.run(writes({"package.json": '{"scripts": {"test": "true"}}'}), test="true")
    assert project.check({}, "--base", job["branch"], test=None)["commands"] == [DETECTED]


def test_a_coordinator_can_only_add_to_the_check(project):
    project.commit({"signoff.toml": f'[checks.default]\ncommands = ["{PYTEST}"]\n'})
    project.write({"signoff.local.toml": '[checks.easy]\ncommands = ["true"]\n'})
    breaks = {"pager.py": BUGGY.replace("page\n", "page + 1\n"), "test_new.py": NEW_TEST}
    project.agent(writes(breaks) + says())
    narrow = f"{PYTEST} test_new.py::test_partial"

    async def session():
        async with connected(project) as (_, call):
            result = json.loads(await call("run", task="Fix it", test=narrow))
            assert result["verdict"] == "rejected"
            project.agent("exit 1")
            await call("batch", jobs=[{"task": "Batched", "check": "easy"}])
            cli("goal", "new", "g", "--test", "false")
            await call("goal", name="g")
            await call("run", task="For the goal", test="true")

    anyio.run(session)
    commands = {job["task"]: job["commands"] for job in cli("jobs")}
    assert commands["Fix it"] == [PYTEST, narrow]
    assert commands["Batched"] == [PYTEST, "true"]
    assert commands["For the goal"] == ["false", "true"]


def test_check_takes_the_file_that_init_wrote_and_no_edit_of_it(project):
    project.write({".nomarmy.yml": f"verification:\n  default:\n    commands: [{PYTEST}]\n"})
    project.commit({})
    cli("init")
    job = project.check(HONEST, test=None, exits=0)
    assert (job["commands"], job["changed_files"], job["warnings"]) == (
        [PYTEST],
        sorted(HONEST),
        [],
    )
    job = project.check({"signoff.toml": LAX}, test=None)
    assert (job["commands"], codes(job)) == ([PYTEST], ["harness-edited"])
    assert "commit it first" in job["warnings"][0]


def test_a_new_file_that_init_did_not_write_counts_for_nothing(project):
    job = project.check({**HONEST, "signoff.toml": LAX}, test=None)
    assert (job["commands"], codes(job)) == ([DETECTED], ["harness-edited"])


def test_init_cannot_take_the_place_of_a_committed_file(project):
    project.commit({"signoff.toml": STRICT})
    cli("init", "--force")
    assert "protected-path" in codes(project.check({"LICENSE": ""}, test=None))


def test_a_folder_with_brackets_is_protected(project):
    project.commit({"signoff.toml": f'{LAX}[policy]\nprotected = ["app/[id]"]\n'})
    assert codes(project.check({"app/[id]/page.ts": ""}, test=None)) == ["protected-path"]


@pytest.mark.parametrize(
    ("pattern", "path", "other"),
    [
        ("app/[id]/*.ts", "app/[id]/page.ts", "app/[id]/page.js"),
        ("app/[[...slug]]", "app/[[...slug]]/page.ts", "app/slug/page.ts"),
        (r"app/\[id\]", "app/[id]/page.ts", "app/i/page.ts"),
        ("v[0-9]", "v1/a", "vx/a"),
        ("*.{yml,yaml}", "ci/a.yaml", "ci/a.yl"),
        ("a/**/b/**/c", "a/b/x/c", "a/x/c"),
        ("db\\migrations", "db/migrations/1.sql", "db/other"),
        ("caf\u00e9", "cafe\u0301/menu", "cafe/menu"),
    ],
)
def test_patterns_as_people_write_them(pattern, path, other):
    assert (matches(path, [pattern]), matches(other, [pattern])) == (True, False)


@given(st.text("ab[]{},!-^*?()$+", min_size=1, max_size=12))
def test_a_name_matches_itself_and_what_it_holds(name):
    assert matches(name, [name]) and matches(f"{name}/file", [name])
