"""A plan: proposed by a split or written by a person, added to a goal, and edited there."""

import json
from pathlib import Path

import anyio
import pytest
from mcp import Client

from signoff.config.home import find_home
from signoff.goals import gates, todos
from signoff.mcp.server import server
from signoff.mcp.tools import attached
from signoff.store.owner import open_store
from support.nights import spec_for, store_job
from support.projects import codes, says
from support.stores import cli, error_of, words

PLAN = """\
[[jobs]]
id = "docs"
task = "Document it"
after = ["csv", "rows"]
expect = "docs"

[[jobs]]
id = "rows"
task = "List the rows"
accept = ["No row is lost"]
files = ["rows.py"]
priority = 1

[[jobs]]
id = "csv"
task = "Write CSV"
after = ["rows"]
timeout = "5m"
"""


@pytest.fixture(autouse=True)
def goal(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.agent("true")
    cli("goal", "new", "g", "--test", "true")


def add(plan, *flags, exits=0):
    Path("../plan.toml").write_text(plan)
    return cli("todo", "add", "g", "--from", "../plan.toml", *flags, exits=exits)


def stored():
    with open_store(find_home()) as store, store.reading() as tx:
        return todos.in_order(tx, "g")


def options(todo):
    return {key: value for key, value in json.loads(todo.details).items() if key != "step"}


def test_a_file_s_steps_keep_their_order_dependencies_and_options():
    added = add(PLAN, "--timeout", "9m", "--evidence", "Rows are dicts")
    assert [(todo["id"], todo["after"], todo["priority"], todo["scopes"]) for todo in added] == [
        ("t1", ["t2", "t3"], 2, []),
        ("t2", [], 1, ["rows.py"]),
        ("t3", ["t2"], 2, []),
    ]
    shared = {"timeout": 540, "evidence": ["Rows are dicts"]}
    assert list(map(options, stored())) == [
        shared | {"expect": "docs"},
        shared | {"accept": ["No row is lost"]},
        shared | {"timeout": 300},
    ]
    assert cli("should-run", "g")["todo"]["id"] == "t2"


def test_steps_with_no_ids_are_known_by_their_numbers():
    added = add(json.dumps(["First", {"task": "Second", "after": [1]}]))
    assert [todo["after"] for todo in added] == [[], ["t1"]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["rows"]', '["row"]', "after `row`, and no job has that `id`. Did you mean `rows`?"),
        ('["rows"]', "[2]", "after `2`, and no job has that `id`"),
        ('["rows"]', '["docs"]', "a cycle: `docs` after `csv` after `docs`"),
        ('["rows"]', '"rows"', 'it takes a list, like ["rows"]'),
        ('id = "csv"', 'id = "rows"', "Jobs 2 and 3 both have the id `rows`"),
        ("timeout", "timout", "In job 3, `timout` is not a setting. Did you mean `timeout`?"),
        ('timeout = "5m"', 'agent = "nobody"', "Step 3: No agent is named `nobody`"),
        ('timeout = "5m"', 'files = ["../x"]', "Step 3: Write the scope '../x'"),
        ('timeout = "5m"', "priority = 7", "Step 3: A priority is from 0"),
        ('timeout = "5m"', '[[jobs]]\ntask = "Write CSV"\nafter = ["rows"]', "same as step 3"),
    ],
)
def test_one_bad_step_adds_none(old, new, cause):
    assert cause in add(PLAN.replace(old, new), exits=2)["error"]["message"]
    assert stored() == []


def test_a_plan_that_is_added_again_adds_only_what_is_new():
    add(PLAN)
    cli("todo", "drop", "t1"), cli("todo", "edit", "t3", "Write TSV")
    before = stored()
    assert [(todo["id"], todo["new"]) for todo in add(PLAN)] == [(f"t{n}", False) for n in "123"]
    assert "not added again: t1, t2, t3" in cli.stderr and stored() == before
    *_, more = add(f'{PLAN}[[jobs]]\ntask = "Zip it"\nafter = ["csv"]')
    assert (more["id"], more["new"], more["after"]) == ("t4", True, ["t3"])


@pytest.mark.parametrize("edit", [("Write CSV", "Write TSV"), ('"5m"', '"6m"')])
def test_a_step_that_was_changed_in_the_file_is_neither_ignored_nor_doubled(edit):
    add(PLAN)
    assert add(PLAN.replace(*edit), exits=2)["error"]["code"] == "step-changed"
    cli("todo", "drop", "t1"), cli("todo", "drop", "t3")
    assert [todo["id"] for todo in add(PLAN.replace(*edit))] == ["t4", "t2", "t5"]


def test_another_plan_may_use_the_same_ids():
    add('[[jobs]]\nid = 1\ntask = "One"')
    assert add('[[jobs]]\nid = 1\ntask = "Another"')[0]["id"] == "t2"


def test_a_missing_file_is_named_and_a_batch_refuses_a_plan():
    assert "neither a file nor a job" in error_of("todo", "add", "g", "--from", "a.toml")["message"]
    add(PLAN.replace("priority = 1", ""))
    assert "todo add GOAL --from" in error_of("batch", "../plan.toml", "--test", "true")["message"]


def test_a_split_proposes_steps_with_routes_and_its_file_is_the_same_plan(project):
    cited = {"accept": ["It works"], "evidence": ["`page_count` rounds down. [pager.py:1-2]"]}
    jobs = [
        {"task": "Tidy", "files": ["pager.py"], "expect": "refactor", "test": "true", **cited},
        {"task": "Add", "files": ["b.py"], "after": [1], "expect": "feature", "accept": ["Adds"]},
        {"task": "Use", "files": ["pager.py"], "after": [2], **cited},
        {"task": "Also", "files": ["b.py"], "after": [1], **cited},
        {"task": "Tell", "files": ["README.md"], "after": [3], "expect": "docs"},
    ]
    project.agent(says(json.dumps({"jobs": jobs})))
    split = cli("split", "Page well", exits=3)
    assert codes(split) == ["overlap"] and "2 and 4" in split["reasons"][0]["message"]
    added = cli("todo", "add", "g", "--from", split["id"])
    assert [todo["after"] for todo in added] == [[], ["t1"], ["t2"], ["t1"], ["t3"]]
    assert list(map(options, stored()))[:2] == [
        cited | {"expect": "refactor"},
        {"accept": ["Adds"]},
    ]
    printed = words("show", split["id"])
    assert "todo add GOAL --from FILE" in printed and 'after = ["step-2"]' in printed
    assert not any(todo["new"] for todo in add(printed))


def test_an_edit_replaces_what_is_given_and_lets_an_earlier_job_go():
    add(PLAN)
    with open_store(find_home()) as store, store.transaction() as tx:
        job = store_job(tx, spec_for())
        todos.update(tx, todos.find(tx, "t2"), job=job, resume=1)
        gates.open_gate(tx, "g", "Which rows?", ["t2"], job=job)
    cli("todo", "edit", "t2", "List the rows", "--priority", "0")
    assert (stored()[1].job, stored()[1].resume, stored()[1].priority) == (job, 1, 0)
    cli("todo", "edit", "t2", "List all rows", "--accept", "Sorted", "--timeout", "1m")
    todo = stored()[1]
    assert (todo.text, todo.paths, todo.job, todo.resume) == ("List all rows", ["rows.py"], None, 0)
    assert options(todo) == {"accept": ["Sorted"], "timeout": 60}
    assert [gate["state"] for gate in cli("goal", "show", "g")["gates"]] == ["withdrawn"]
    assert "is empty" in error_of("todo", "edit", "t2", "")["message"]
    assert error_of("todo", "edit", "t2", "Other", "--after", "t3")["code"] == "dependency-cycle"
    cli("todo", "claim", "g")
    assert error_of("todo", "edit", "t2", "Other")["code"] == "not-open"
    assert stored()[1].text == "List all rows"


def test_a_coordinator_s_steps_have_only_a_coordinator_s_rights(monkeypatch):
    monkeypatch.setitem(attached, "goal", "g")

    async def queue(*steps):
        async with Client(server) as client:
            return (await client.call_tool("goal_todo", {"steps": steps})).content[0].text

    assert "`sandbox` is not an option" in anyio.run(queue, {"task": "A", "sandbox": "none"})
    assert (
        anyio.run(queue, {"task": "A", "test": "true"}, {"task": "B", "after": [1]})
        == '["t1","t2"]'
    )
    assert options(stored()[0]) == {"extra_test": "true"}
