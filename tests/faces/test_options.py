"""Every face takes a job's options from one declaration, and a coordinator can only tighten."""

import json

import anyio
import pytest
from mcp import Client

from signoff.admission import todo_jobs
from signoff.admission.group import BatchMember, PlanStep
from signoff.admission.options import OPTIONS, Place, offered
from signoff.api import Options, Signoff, SignoffError
from signoff.cli.main import signoff
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.jobs.spec import Spec
from signoff.mcp import jobs as job_tools
from signoff.mcp.server import server
from signoff.mcp.tools import attached
from signoff.store.owner import open_store
from support.chat_server import serve_chat
from support.projects import says
from support.stores import cli, error_of

CONFIG = """
default_agent = "cheap"
[agents.cheap]
kind = "builtin"
model = "m"
base_url = "URL"
prices.m = { input = 1, output = 1 }
context_window = 100000
max_usd = 2
[agents.unlimited]
kind = "builtin"
model = "m"
base_url = "URL"
prices.m = { input = 1, output = 1 }
context_window = 100000
"""
# As a batch file or a coordinator writes them, and then as the spec must hold them.
GIVEN = {"reasoning": "low", "report": "full", "subject": "Round up", "repair_rounds": 0}
GIVEN |= {"accept": ["It rounds"], "expect": "docs", "timeout": "30m", "on_behalf_of": "ann"}
STORED = GIVEN | {"accept": ("It rounds",), "timeout": 1800}
FLAGS = [
    word
    for name, value in GIVEN.items()
    for word in ("--" + name.replace("_", "-"), value[0] if name == "accept" else str(value))
]


@pytest.fixture
def planned(project, monkeypatch):
    """The specs that the faces have planned. No job is started."""
    monkeypatch.chdir(project.root)
    specs = []

    def keep(_self, spec):
        specs.append(spec)

    async def nothing(*_):
        return "Planned."

    monkeypatch.setattr(Signoff, "_launch", keep)
    monkeypatch.setattr(job_tools, "_poll", nothing)
    with serve_chat({}) as model:
        project.configure(CONFIG.replace("URL", model.url))
        yield specs
    attached.clear()


def call(tool, fails=False, **arguments):
    async def session():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    result = anyio.run(session)
    assert result.is_error == fails, result
    return result.content[0].text


def job_of_todo(todo):
    with open_store(find_home()) as store:
        with store.reading() as tx:
            found = todos.find(tx, todo)
            goal = goals.find(tx, found.goal)
        return todo_jobs.plan(find_home(), store, goal, found)


def stored(spec):
    return {name: getattr(spec, name) for name in STORED}


def limit_of(spec):
    return spec.agent_in(load_user_config(find_home())).max_usd


@pytest.mark.parametrize(
    ("path", "place", "its_own"),
    [
        ("run", Place.RUN, "task attempts detach"),
        ("batch", Place.RUN, "file union parallel detach"),
        ("scout", Place.SCOUT, "question detach"),
        ("split", Place.SCOUT, "objective detach"),
        ("check", Place.CHECK, "head task sarif markdown stop_hook"),
        ("todo add", Place.TODO, "goal text priority after scopes plan not_before watch every"),
        ("goal set", Place.GOAL, "name base max_turns window jobs usd hours stall_after"),
    ],
)
def test_a_command_has_the_declared_options_and_no_others(path, place, its_own):
    command = signoff
    for word in path.split():
        command = command.get_command(None, word)
    names = sorted(each.name for each in command.params)
    assert names == sorted([*offered(place), *its_own.split(), "as_json"])


def test_the_tools_have_the_declared_options_and_no_others_in_few_bytes():
    async def session():
        async with Client(server) as client:
            return await client.list_tools()

    listed = anyio.run(session)
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) < 9000
    names = {tool.name: set(tool.input_schema["properties"]) for tool in listed.tools}
    for tool, place, its_own in [
        ("run", Place.RUN, "task mode attempts wait repo"),
        ("batch", Place.RUN, "jobs union parallel wait repo"),
        ("goal_todo", Place.TODO, "text split steps after priority scope"),
    ]:
        assert names[tool] == {*offered(place | Place.MCP), *its_own.split()}
        assert "sandbox" not in names[tool]


def test_the_api_batch_files_and_the_spec_have_the_declared_options():
    assert Options.__optional_keys__ == set(OPTIONS) == set(offered(Place.RUN))
    of_any_job = {"task", "files", "id", "after"}
    assert set(BatchMember.__struct_fields__) == {*offered(Place.MEMBER), *of_any_job, "mode"}
    assert set(PlanStep.__struct_fields__) == {*offered(Place.TODO), *of_any_job, "priority"}
    used_up_by_the_planner = {"strict", "hidden", "role", "include_dirty", "test", "check"}
    assert OPTIONS.keys() - set(Spec.__struct_fields__) == used_up_by_the_planner


def test_each_face_gives_the_same_job(planned):
    Signoff().start("Fix", **STORED)
    call("run", task="Fix", **GIVEN)
    Signoff().batch([{"task": "Fix", **GIVEN}], reasoning="high")
    call("batch", jobs=[{"task": "Fix"}], **GIVEN)
    cli("goal", "new", "g", "--timeout", "5m", "--reasoning", "high")
    cli("todo", "add", "g", "Fix", *FLAGS)
    call("goal", name="g")
    call("goal_todo", text="Fix", scope=["src"], **GIVEN)
    members = [member for spec in planned[2:] for member in spec.members.values()]
    specs = [*planned[:2], *members, job_of_todo("t1"), job_of_todo("t2")]
    assert [stored(spec) for spec in specs] == [STORED] * 6
    assert "Change only these, as others work elsewhere: src" in specs[-1].evidence


def test_a_job_that_says_nothing_keeps_its_goals_options(planned):
    cli("goal", "new", "g", "--timeout", "5m", "--reasoning", "high")
    cli("todo", "add", "g", "Fix")
    call("goal", name="g")
    call("run", task="Fix")
    for spec in (planned[0], job_of_todo("t1")):
        assert (spec.goal, spec.timeout, spec.reasoning) == ("g", 300, "high")


def test_a_coordinator_can_make_a_job_strict_and_not_lenient(planned):
    call("run", task="Fix")
    call("run", task="Fix", strict=True)
    cli("goal", "new", "g", "--strict")
    call("goal", name="g")
    call("run", task="Fix", strict=False)
    call("goal_todo", text="Fix", strict=False)
    specs = [*planned, job_of_todo("t1")]
    assert [spec.policy.strict for spec in specs] == [False, True, True, True]


def test_a_coordinators_test_runs_beside_the_goals(planned):
    cli("goal", "new", "g", "--test", "false")
    call("goal", name="g")
    call("run", task="Fix", test="true")
    call("batch", jobs=[{"task": "Fix", "test": "true"}])
    call("batch", jobs=[{"task": "Fix"}], test="true")
    call("goal_todo", text="Fix", test="true")
    assert [spec.commands for spec in (*planned, job_of_todo("t1"))] == [("false", "true")] * 4
    cli("todo", "add", "g", "Fix", "--test", "true")
    assert job_of_todo("t2").commands == ("true",)


def test_a_coordinator_can_lower_a_spending_limit_and_not_raise_it(planned):
    call("run", task="Fix", max_usd=1)
    call("run", task="Fix", max_usd=5)
    call("batch", jobs=[{"task": "Fix", "max_usd": 5}])
    Signoff().start("Fix", max_usd=5)
    specs = [*planned[:2], *planned[2].members.values(), planned[3]]
    assert [limit_of(spec) for spec in specs] == [1, 2, 2, 5]
    call("goal", name="g", max_usd=10)
    call("goal_todo", text="Fix", max_usd=9)
    call("goal_todo", text="Fix", max_usd=9, agent="unlimited")
    assert [limit_of(job_of_todo(todo)) for todo in ("t1", "t2")] == [2, 2.5]


@pytest.mark.parametrize("key", ["sandbox", "goal", "usd_ceiling"])
def test_a_member_cannot_choose_what_is_not_its_own(planned, key):
    assert "is not a setting" in call("batch", jobs=[{"task": "Fix", key: "none"}], fails=True)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--agent nobody", "No agent is named `nobody`"),
        ("--role nobody", "nobody"),
        ("--check nothing", "No check is named `nothing`"),
        ("--test true --check unit", "either `--test` or `--check`"),
        ("--repair-rounds 11", "repair_rounds"),
    ],
)
def test_a_todo_whose_job_could_not_start_is_refused(planned, flags, advice):
    cli("goal", "new", "g")
    assert advice in error_of("todo", "add", "g", "Fix", *flags.split())["message"]
    assert cli("goal", "show", "g")["todos"] == []


def test_a_check_refuses_an_option_for_agents(planned):
    with pytest.raises(SignoffError, match="`model` is not an option of a check"):
        Signoff().check(model="m")


def test_a_scout_is_refused_in_a_union_or_with_an_authors_option(planned):
    scout = {"task": "Where?", "mode": "scout"}
    with pytest.raises(SignoffError, match=r"Job 2: A scout changes nothing.*--union"):
        Signoff().batch(["Fix", scout], union=True)
    with pytest.raises(SignoffError, match="Job 1: `test` is not an option of a scout"):
        Signoff().batch([scout | {"test": "true"}])


def test_in_a_goal_a_member_lands_though_a_scout_comes_first(planned):
    cli("goal", "new", "g")
    Signoff().batch([{"task": "Where?", "mode": "scout"}, "Fix"], goal="g")
    assert [member.lands for member in planned[0].members.values()] == [None, "proven"]


def test_a_batch_runs_a_scout(project):
    project.agent("echo 'FINDING: `page_count` rounds down [pager.py:1-2]'\n" + says())
    listed = json.dumps([{"task": "How are pages counted?", "mode": "scout"}])
    batch = project.json("batch", "-", "--test", "true", stdin=listed, exits=0)
    scout = project.json("show", batch["members"][0]["id"])
    assert (scout["mode"], scout["verdict"], len(scout["findings"])) == ("scout", "proven", 1)


def test_only_the_user_can_say_that_tests_may_change(planned):
    Signoff().batch([{"task": "Fix", "may_change": ["test_a*"]}, "Other"], union=True)
    cli("goal", "new", "g")
    cli("todo", "add", "g", "Fix", "--may-change", "test_a*")
    named, other = planned[0].members.values()
    for spec in (planned[0], named, job_of_todo("t1")):
        assert spec.may_change == ("test_a*",)
    assert "tests that match `test_a*`" in str(named.brief)
    assert "tests that match" not in str(other.brief)
    assert "may_change" in call("batch", jobs=[{"task": "Fix", "may_change": ["*"]}], fails=True)
