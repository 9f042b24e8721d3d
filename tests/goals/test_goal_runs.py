"""Goals worked by real jobs: landing, conflicts, gates, budgets and kills."""

import json
import plistlib
import signal
import sys

import anyio
import pytest

from support.chat_server import chats, serve_chat, shell
from support.coordinator import connected
from support.mishaps import kill_runner, spawn, wait_for_log
from support.projects import FIXED, HONEST, PYTEST, eventually, says, writes
from support.serving import by_brief, feature
from support.speeds import slow
from support.stores import cli, error_of

BRANCH = "signoff/goal/g"


@pytest.fixture
def goal(project, monkeypatch):
    monkeypatch.chdir(project.root)

    def make(script, *todos, options=("--test", PYTEST), config=""):
        project.agent(script, config)
        cli("goal", "new", "g", *options)
        return [cli("todo", "add", "g", *todo.split("|"))["id"] for todo in todos]

    return make


def files_on(project, branch=BRANCH):
    return set(project.git("ls-tree", "--name-only", branch).split()) - {
        "pager.py",
        "test_pager.py",
    }


def rounds():
    return sorted([each["kind"] for each in job["rounds"]] for job in cli("jobs"))


@pytest.mark.parametrize("home", ["sqlite", *slow("postgresql")], indirect=True)
def test_todos_run_side_by_side_and_only_their_combination_lands(home, project, goal):
    last = f"test -f alpha.py && test -f beta.py && {{\n{feature('gamma')}}}"
    goal(by_brief(ALPHA=feature("alpha"), BETA=feature("beta"), GAMMA=last), "ALPHA", "BETA")
    cli("todo", "add", "g", "GAMMA", "--after", "t1", "--after", "t2")
    main = project.git("rev-parse", "main")
    card = cli("goal", "run", "g")
    assert rounds() == [["first"], ["first"], ["first", "merge"]]
    assert len(files_on(project)) == 6 and project.git("rev-list", "--count", BRANCH) == "4"
    assert (project.git("rev-parse", "main"), project.git("status", "--porcelain")) == (main, "")
    assert (card["reason"], card["ready_to_promote"], card["by_agent"]["script"]["jobs"]) == (
        "done",
        True,
        3,
    )
    assert card["spent"]["usd"] is None and "test_gamma" in card["last_evidence"]


@pytest.mark.slow
def test_a_conflict_or_a_failing_combination_becomes_a_follow_up_round(project, goal):
    sized = "def size():\n    return 1\n"
    project.commit({"box.py": sized, "notes.md": "none\n"})
    uses = feature("beta", "__import__('box').size()") + writes({"notes.md": "beta\n"})
    grows = feature("alpha") + writes({"box.py": sized.replace("1", "2"), "notes.md": "alpha\n"})
    grows += writes(
        {"test_box.py": "from box import size\n\n\ndef test_size():\n    assert size() == 2\n"}
    )
    wait = "until test -e /opt/gate/open; do sleep 0.1; done\n".replace(
        "/opt/gate", str(project.root.parent / "gate")
    )
    (project.root.parent / "gate").mkdir()
    mend_notes = "grep -q '<<<<<<<' notes.md && echo both > notes.md"
    agent = by_brief(
        conflict=mend_notes + "\n", test_beta=feature("beta"), ALPHA=grows, BETA=wait + uses
    )
    goal(agent, "ALPHA", "BETA", config=f'mounts = ["{project.root.parent}/gate"]')
    with spawn(project, "goal", "run", "g") as running:
        eventually(lambda: BRANCH in project.branches())
        (project.root.parent / "gate/open").touch()
        assert running.wait() == 0, running.stderr.read()
    _, second, third = sorted(
        cli("jobs"), key=lambda job: (job["task"], job["verdict"] == "proven")
    )
    assert [(each["kind"], each["verdict"]) for each in second["rounds"]] == [
        ("first", "proven"),
        ("merge", "incomplete"),
        ("follow-up", "rejected"),
    ]
    assert (second["landed"], third["landed"]) == (None, project.git("rev-parse", BRANCH))


@pytest.mark.slow
def test_review_opens_a_gate_and_approval_lands_it_on_a_tip_that_has_moved(project, goal):
    goal(by_brief(UNTESTED=writes({"pager.py": FIXED}), ALPHA=feature("alpha")), "UNTESTED")
    assert cli("goal", "run", "g", exits=1)["reason"] == "gated"
    assert BRANCH not in project.branches()
    landed = cli("run", "ALPHA", "--goal", "g")
    assert landed["landed"] == project.git("rev-parse", BRANCH)
    cli("goal", "set", "g", "--max-jobs", "2")
    [gate, _] = cli("status")["attention"]
    assert "No test fails without the change" in gate["text"]
    cli("gate", "approve", gate["id"])
    card = cli("goal", "run", "g")
    assert (card["spent"]["jobs"], card["turns"]) == (2, 2)
    assert "has landed, with doubts" in card["last_evidence"]
    assert project.git("show", f"{BRANCH}:pager.py") == FIXED.strip() and files_on(project)
    assert rounds() == [["first"], ["first", "land", "merge"]]


@pytest.mark.slow
def test_a_todo_whose_own_options_are_wrong_holds_up_no_other(project, goal):
    goal(feature("alpha"), "One|--model|large", "Two")
    assert cli("goal", "run", "g", exits=1)["progress"] == {"failed": 1, "done": 1}


@pytest.mark.slow
def test_a_todo_is_tried_three_times_and_a_budget_stops_the_rest(project, goal):
    first, _ = goal(
        "grep -q 'earlier try' && echo told; exit 1",
        "One",
        "Two|--after|t1",
        options=("--test", "true"),
    )
    assert cli("goal", "run", "g", exits=1)["reason"] == "blocked"
    jobs = cli("jobs")
    assert len(jobs) == 3
    wait_for_log(project, jobs[0]["id"], "told")
    assert [item["id"] for item in cli("status")["attention"]] == [first]
    cli("todo", "retry", first), cli("goal", "set", "g", "--max-jobs", "4")
    card = cli("goal", "run", "g", exits=1)
    assert (card["reason"], card["warnings"]) == ("exhausted", ["Spent: 4 of 4 jobs."])
    for command in ("run", "scout"):
        assert error_of(command, "More", "--goal", "g", exits=4)["code"] == "exhausted"
    assert len(cli("jobs")) == 4


def test_dollars_are_held_while_jobs_run_and_the_bill_stays_within_the_limit(project, monkeypatch):
    monkeypatch.chdir(project.root)
    with serve_chat({"Spend": [shell("echo again >> notes.md")]}) as server:
        agent = (
            'examiner = "none"\n'  # with one, what each job leaves unspent depends on timing
            f'[agents.paid]\nkind = "builtin"\nbase_url = "{server.url}"\ncontext_window = 99999\n'
        )
        monkeypatch.setenv("DUMMY_KEY", "dummy")
        project.configure(agent + 'api_key_env = "DUMMY_KEY"\n')
        cli("goal", "new", "g", "--max-usd", "1", "--test", "true")
        for _ in range(6):
            cli("todo", "add", "g", "Spend")
        assert error_of("goal", "run", "g")["code"] == "no-prices"
        project.configure(agent + 'model = "m"\nprices.m = { input = 0, output = 5000 }')
        card = cli("goal", "run", "g", exits=1)
    assert (card["reason"], card["spent"]["jobs"], card["spent"]["usd"]) == ("exhausted", 4, 1)
    assert 0.5 < len(chats(server)) * 0.05 <= 1


@pytest.mark.slow
def test_a_coordinator_reattaches_keeps_notes_and_can_only_lower_limits(project):
    proposal = {"jobs": [{"task": name, "files": [f"{name}.py"]} for name in ("one", "two")]}
    project.agent(by_brief(SPLIT=f"{says(json.dumps(proposal))}exit", PAGER=writes(HONEST)))

    async def session():
        async with connected(project) as (client, call):
            assert "no-goal" in await call("goal_note", text="Lost", fails=True)
            await call("goal", name="g", objective="Page well", max_usd=3)
            assert "has landed" in await call("run", task="PAGER", test=PYTEST)
            split = json.loads(await call("run", task="SPLIT", mode="split"))
            assert json.loads(await call("goal_todo", split=split["id"])) == ["t2", "t3"]
            await call("goal_ask", question="Both?", blocks=["t3"])
            await call("goal_note", text="The pager is fixed")
            tools = (await client.list_tools()).tools
            assert not [tool for tool in tools if "gate" in f"{tool.name}{tool.input_schema}"]
        async with connected(project) as (_, call):
            assert "cannot-raise" in await call("goal", name="g", max_usd=4, fails=True)
            state = json.loads(await call("goal", name="g"))
            assert (state["agent_notes"], state["spent"]["jobs"]) == (["The pager is fixed"], 2)
            assert json.loads(await call("goal_finish", summary="Enough"))["ready_to_promote"]

    anyio.run(session)
    assert project.json("goal", "show", "g")["todos"][1]["scopes"] == ["one.py"]


@pytest.mark.slow
def test_a_branch_that_is_checked_out_lags_and_a_persons_commits_are_kept(project, goal):
    goal(by_brief(ALPHA=feature("alpha"), BETA=feature("beta")), "ALPHA")
    cli("goal", "run", "g")
    project.git("switch", "-q", BRANCH)
    mine = project.commit({"mine.md": "Mine"})
    assert not cli("status")["goals"][0]["ready_to_promote"]
    assert cli("goal", "check", "g")["verdict"] == "proven"
    assert cli("status")["goals"][0]["ready_to_promote"]
    cli("todo", "add", "g", "BETA"), cli("goal", "run", "g")
    assert project.git("rev-parse", BRANCH) == mine
    project.git("switch", "-q", "main")
    assert cli("status")["attention"][0]["next"] == "signoff merge g"
    assert {"mine.md", "alpha.py", "beta.py"} <= files_on(project)


@pytest.mark.slow
def test_serve_survives_kills_repeats_no_todo_and_loses_no_spend(project, goal):
    hangs = writes(HONEST) + "echo edited; sleep 600"
    goal(by_brief(Earlier="true", PAGER=hangs), "PAGER")
    cli("goal", "new", "mine", "--manual"), cli("todo", "add", "mine", "Not for serve")
    with spawn(project, "serve") as first:
        [job] = eventually(lambda: cli("jobs"))
        wait_for_log(project, job["id"], "edited")
        first.kill()
    kill_runner(cli("show", job["id"])["pid"])
    with spawn(project, "serve") as second:
        eventually(lambda: cli("should-run", "g", exits=None)["reason"] == "done")
        second.send_signal(signal.SIGTERM)
        assert second.wait() == 0
    assert rounds() == [["first", "resume"]]
    card = cli("goal", "show", "g")
    assert (card["spent"]["jobs"], card["progress"]) == (2, {"done": 1})
    assert project.git("rev-list", "--count", BRANCH) == "2"


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_serve_installs_itself_with_no_key(tmp_path, monkeypatch, platform):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("SIGNOFF_HOME", str(tmp_path / '50% "odd"'))
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    import signoff.cli.serve  # noqa: F401 (libraries choose their platform as they load)

    monkeypatch.setattr(sys, "platform", platform)
    data = (tmp_path / cli("serve", "--install")["path"]).read_bytes()
    assert b"dummy-key" not in data
    if platform == "darwin":
        job = plistlib.loads(data)
        assert (job["ProgramArguments"][-1], job["AbandonProcessGroup"]) == ("serve", True)
    else:
        assert b'"serve"\n' in data and b'50%% \\"odd\\""' in data and b"KillMode=process" in data


@pytest.mark.slow
def test_goal_run_says_once_that_its_dollar_limit_cannot_hold(project, goal, monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", "dummy")
    with serve_chat({}) as model:
        goal("", "One", options=("--test", "true"))
        agent = f'kind = "builtin"\nbase_url = "{model.url}"\napi_key_env = "MODEL_API_KEY"'
        project.configure(f"[agents.paid]\n{agent}\nrepair_rounds = 0")
        cli("goal", "run", "g", exits=1)
    assert cli.stderr.count("cannot hold `paid`") == 1 < len(cli("jobs"))


@pytest.mark.slow
def test_a_job_behind_a_review_gate_can_be_resumed_to_land(project, goal):
    goal(by_brief(Prove=writes(HONEST), Task=writes({"pager.py": FIXED})), "Mend")
    cli("goal", "run", "g", exits=1)
    assert cli("resume", cli("jobs")[0]["id"], "--message", "Prove it")["landed"]
    card = cli("goal", "show", "g")
    assert (card["reason"], card["gates"][0]["state"]) == ("done", "rejected")  # sent back
