"""Roles, capacity, and who gets a slot."""

import multiprocessing

import pytest

from signoff.admission import survey
from signoff.agents.drivers import concurrency
from signoff.api import Signoff, SignoffError
from signoff.config.home import find_home
from signoff.config.user import AgentConfig
from support.chat_server import serve_chat
from support.projects import says

AGENTS = """
[agents.local]
kind = "command"
command = ["sleep", "600"]
max_concurrent = 1

[agents.remote]
kind = "codex"
base_url = "http://127.0.0.1:9"
model = "auto"
models = ["small", "large"]
"""


def race(root, barrier, results):
    barrier.wait()
    try:
        results.put(Signoff(root).start("Wait", test="true").id)
    except SignoffError as error:
        results.put(error.code)


def test_of_sixteen_starts_that_race_for_one_slot_one_is_admitted(project):
    project.agent("sleep 600", "[limits]\nmax_jobs = 1")
    context = multiprocessing.get_context("fork")
    barrier, results = context.Barrier(16), context.Queue()
    for _ in range(16):
        context.Process(target=race, args=(project.root, barrier, results)).start()
    answers = [results.get(timeout=120) for _ in range(16)]
    (job,) = project.json("jobs")
    project.json("cancel", job["id"])
    assert sorted(answers) == sorted([job["id"], *["at-capacity"] * 15])


@pytest.mark.slow
def test_a_full_agent_holds_up_no_other_and_says_when_to_try_again(project):
    project.agent("touch x", AGENTS)
    options = ("run", "Go", "--test", "true", "--agent")
    busy = project.json(*options, "local", "--detach")["id"]
    message = project.json(*options, "local", exits=4)["error"]["message"]
    other = project.json(*options, "script")
    agents = {each["name"]: each for each in project.json("capacity")["agents"]}
    project.json("cancel", busy)
    assert "`agents.local.max_concurrent` allows 1" in message
    assert f"Try again after job {busy}" in message
    assert other["verdict"] == "review"
    assert (agents["local"]["running"], agents["local"]["limit"]) == (1, 1)
    assert agents["remote"]["models"] == ["small", "large"]


@pytest.mark.parametrize("what", ["memory", "disk"])
def test_a_machine_that_is_short_of_room_admits_nothing(project, what):
    error = project.run("true", config=f"[limits]\nmin_free_{what}_mb = 999999999", exits=4)[
        "error"
    ]
    assert error["code"] == f"low-{what}"
    assert project.json("jobs") == []


def test_model_auto_makes_the_caller_choose(project):
    project.configure(AGENTS)
    error = project.json("run", "Go", "--agent", "remote", exits=2)["error"]
    assert error["message"].endswith("Pass `--model` with: small, large.")


@pytest.mark.slow
def test_a_role_is_layered_and_its_description_opens_the_brief(project):
    project.agent(
        "head -n 1 >&2\n" + says("Yes. [pager.py:1]"),
        '[roles.reader]\nagent = "gone"\nphase = "scout"',
    )
    project.commit({"signoff.toml": '[roles.reader]\ndescription = "You read closely."'})
    assert "no usable agent" in project.json("roles")[0]["flags"][0]
    project.write({"signoff.local.toml": '[roles.reader]\nagent = "script"'})
    (role,) = project.json("roles")
    assert role["layers"] == {"agent": "local", "phase": "user", "description": "repository"}
    assert role["flags"] == []
    job = project.json("scout", "Is it?", exits=0)
    assert "is working\nYou read closely.\n" in project.signoff("logs", job["id"]).stdout
    assert "`reader`" in project.json("run", "Go", "--role", "raeder", exits=2)["error"]["message"]


def test_a_reviewer_that_shares_a_model_is_flagged(project):
    roles = """
        [roles.author]
        agent = "remote"
        model = "small"
        [roles.lead]
        phase = "coordinate"
        model = "large"
    """
    reviewer = '[roles.{0}]\nphase = "review"\nagent = "remote"\nmodel = "{0}"\n'
    project.configure(AGENTS + roles + "".join(map(reviewer.format, ["small", "large", "other"])))
    flags = {role.name: "".join(role.flags) for role in survey.roles(find_home(), project.root)}
    assert "shares a model with `author`" in flags["small"]
    assert "shares a model with `lead`" in flags["large"]
    assert flags["other"] == flags["author"] == flags["lead"] == ""


def test_the_default_limit_is_a_local_servers_slots_or_one_for_a_subscription():
    with serve_chat({}, {"/props": {"total_slots": 3}}) as server:
        assert concurrency(AgentConfig("builtin", base_url=server.url)) == 3
        assert concurrency(AgentConfig("builtin", base_url=server.url, max_concurrent=5)) == 5
    assert concurrency(AgentConfig("codex", subscription=True)) == 1
    assert concurrency(AgentConfig("codex")) is None
