"""A vendor's usage limit hands a job to the agent's fallback. The agents are built-in ones."""

import threading
import time
from contextlib import ExitStack

import pytest

from signoff.admission.fallback import with_fallbacks
from signoff.admission.start import plan
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.errors import Unavailable
from signoff.store import pauses
from signoff.store.owner import open_store
from support.chat_server import chats, say, serve_chat, shell
from support.model_server import refuse
from support.projects import DONE, HONEST, NEW_TEST, PYTEST, codes, eventually, reporting, writes

TASK = "Fix the pager"
EXAMINER = "You are the examiner"
AT_LIMIT = refuse(429, "Later", {"retry-after": "7200"})
FINISHES = [shell(writes(HONEST)), say(DONE)]
EXAMINES = [shell(writes({"test_exam.py": NEW_TEST})), say(DONE)]
PRICE = 'prices.m = { input = 0, output = 10000 }\nmodel = "m"'  # $0.10 a reply


@pytest.fixture
def agents(project, monkeypatch):
    """`agents(a=(script, settings), ...)` configures them, and gives their servers."""
    monkeypatch.chdir(project.root)

    def configure(top='examiner = "none"', **described):
        servers, text = {}, f'default_agent = "a"\n{top}\n'
        for name, (script, settings) in described.items():
            if isinstance(script, str):
                text += f'[agents.{name}]\nkind = "command"\ncommand = {reporting(script)}\n'
            else:
                steps = script if isinstance(script, dict) else {TASK: script}
                servers[name] = stack.enter_context(serve_chat(steps))
                text += f'[agents.{name}]\nkind = "builtin"\nbase_url = "{servers[name].url}"\n'
            text += f"{settings}\n"
        project.configure(text)
        return servers

    with ExitStack() as stack:
        yield configure


def pause(*names):
    find_home().create()
    with open_store(find_home()) as store, store.transaction() as tx:
        for name in names:
            pauses.add(tx, pauses.Pause(f"agent:{name}", tx.now + 999, "A limit."))


def admitted(project, **given):
    """The spec with which a job would start now."""
    home = find_home()
    spec = plan(home, project.root, "implement", {"task": TASK, "test": "true", **given})
    with open_store(home) as store:
        return with_fallbacks(home, store, load_user_config(home), spec, 1)


def run(project, *args, test=PYTEST, **options):
    return project._json_here("run", TASK, "--test", test, *args, **options)


def moves(job):
    return [(each["part"], each["agent"], each["fallback"]) for each in job["handovers"]]


def test_the_fallback_carries_on_from_the_edits_and_the_record_says_so(project, agents):
    servers = agents(
        a=([shell(writes({"pager.py": HONEST["pager.py"]})), AT_LIMIT], f'fallback = "b"\n{PRICE}'),
        b=([shell(writes({"test_pager.py": NEW_TEST})), say(DONE)], PRICE),
    )
    job = run(project, "--reasoning=high", exits=0)
    assert (job["agent"], moves(job)) == ("b", [("author", "a", "b")])
    costs = [(each["agent"], each["usage"]["cost_usd"]) for each in job["agents"]]
    assert (costs, job["usage"]["cost_usd"]) == ([("b", 0.2), ("a", 0.1)], 0.3)
    assert "reasoning_effort" not in chats(servers["b"])[0]
    said = "its fallback `b` took over"
    assert said in job["warnings"][0] and said in project.log(job)
    message = project.git("log", "-1", "--format=%B", job["branch"])
    assert said in message and "Signoff-Agent: b" in message


@pytest.mark.slow
def test_a_fallback_stays_within_the_jobs_limit_and_a_loop_ends(project, agents):
    servers = agents(
        a=([shell("true"), AT_LIMIT], f'fallback = "b"\nmax_usd = 0.3\n{PRICE}'),
        b=([AT_LIMIT], f'fallback = "c"\n{PRICE}'),
        c=([shell("true")], f'fallback = "a"\nmax_usd = 50\n{PRICE}'),
    )
    job = run(project, test="true", exits=1)
    assert (codes(job)[0], job["usage"]["cost_usd"]) == ("over-budget", 0.3)
    assert moves(job) == [("author", "a", "b"), ("author", "b", "c")]
    assert len(chats(servers["c"])) == 2
    pause("c")
    assert run(project, exits=4)["error"]["code"] == "agent-paused"


def test_a_paused_agents_new_job_goes_to_the_first_fallback_that_can_take_it(project, agents):
    agents(
        top="",
        a=([], f'fallback = "theirs"\nmax_usd = 2\n{PRICE}'),
        theirs=([], 'fallback = "paused"\nowner = "kim"'),
        paused=([], 'fallback = "unpriced"'),
        unpriced=([], 'fallback = "small"\nheaders.api-key = "dummy"'),
        small=([], 'fallback = "free"\ncontext_window = 100'),
        free=([], 'fallback = "a"'),
    )
    assert admitted(project).handovers == ()
    pause("a", "paused")
    spec = admitted(project, model="m")
    assert (spec.agent, spec.model, spec.examiner.agent) == ("free", None, "free")
    assert spec.limit_in(load_user_config(find_home())) == 2
    pause("free")
    with pytest.raises(Unavailable, match=r"`a` is at .* `theirs` cannot take over: .* for kim"):
        admitted(project)


def test_a_command_that_takes_a_new_job_is_not_its_own_examiner(project, agents):
    agents(top="", a=([], 'fallback = "b"'), b=("true", ""))
    pause("a")
    spec = admitted(project)
    assert (spec.agent, spec.examiner) == ("b", None)


def test_a_fallback_that_is_the_chosen_examiner_too_is_named_as_both(project, agents):
    agents(top='examiner = "b"', a=([], 'fallback = "b"'), b=([], ""))
    pause("a")
    assert "both the author and the examiner" in admitted(project).handover_remarks[-1]


@pytest.mark.slow
@pytest.mark.parametrize("slots", [1, 2])
def test_the_examiner_moves_too_and_the_two_never_overfill_the_fallback(project, agents, slots):
    working, most = set(), []

    def timed(part, steps):
        def first(request):
            working.add(part)
            most.append(len(working))
            time.sleep(1.5)
            steps[0](request)

        return [first, lambda request: (working.discard(part), steps[1](request))]

    script = {EXAMINER: timed("examiner", EXAMINES), TASK: timed("author", FINISHES)}
    agents(top="", a=([AT_LIMIT], 'fallback = "b"'), b=(script, f"max_concurrent = {slots}"))
    job = run(project, exits=0)
    assert sorted(moves(job)) == [("author", "a", "b"), ("examiner", "a", "b")]
    assert (job["task_checked_by"], max(most)) == (["examiner"], slots)


@pytest.mark.slow
def test_two_agents_that_name_each_other_are_each_tried_once(project, agents):
    servers = agents(a=([AT_LIMIT], 'fallback = "b"'), b=([AT_LIMIT], 'fallback = "a"'))
    job = run(project, test="true", exits=1)
    assert (codes(job)[0], moves(job)) == ("model-limit", [("author", "a", "b")])
    assert [len(chats(server)) for server in servers.values()] == [1, 1]


@pytest.mark.slow
def test_the_record_says_why_a_fallback_could_not_take_over(project, agents):
    agents(a=([AT_LIMIT], 'fallback = "b"'), b=([], 'api_key_env = "UNSET_KEY"'))
    job = run(project, test="true", exits=1)
    assert (codes(job)[0], job["agent"]) == ("model-limit", "a")
    assert "`b` cannot take over" in job["warnings"][-1] and "UNSET_KEY" in job["warnings"][-1]


@pytest.mark.slow
def test_a_reviewers_limit_does_not_change_the_author(project, agents):
    agents(
        top='examiner = "none"\nreviewer = "a"',
        a=({"OBJECTION": [AT_LIMIT], TASK: FINISHES}, 'fallback = "b"'),
        b=([say(f"OBJECTION: none\n{DONE}")], ""),
    )
    job = run(project, exits=0)
    assert (job["agent"], moves(job)) == ("a", [("reviewer", "a", "b")])
    assert job["task_checked_by"] == ["reviewer"]


@pytest.mark.slow
def test_a_job_waits_for_the_fallbacks_slot_and_gives_up_its_own(project, agents):
    go_on = threading.Event()
    held = [lambda request: (go_on.wait(60), say(DONE)(request))]
    running = {}

    def looks(request):
        running.update((a["name"], a["running"]) for a in project.json("capacity")["agents"])
        FINISHES[0](request)

    script = {"Hold": held, TASK: [looks, FINISHES[1]]}
    servers = agents(a=([AT_LIMIT], 'fallback = "b"'), b=(script, "max_concurrent = 1"))
    project.json("run", "Hold", "--agent=b", "--test=true", "--detach")
    job = run(project, "--detach")
    eventually(lambda: "Waiting for a slot of the fallback b" in project.log(job))
    assert not any(TASK in str(chat) for chat in chats(servers["b"]))
    go_on.set()
    assert project.json("wait", job["id"])["verdict"] == "proven"
    assert (running["a"], running["b"]) == (0, 1)


@pytest.mark.slow
def test_a_goals_dollars_hold_a_priced_fallback_of_a_free_agent(project, agents):
    agents(a=([AT_LIMIT], 'fallback = "b"'), b=([shell("true")], PRICE))
    project.json("goal", "new", "g", "--max-usd", "0.8", "--test", "true")
    job = project.json("run", TASK, "--goal", "g", exits=1)
    assert (codes(job)[0], job["usage"]["cost_usd"]) == ("over-budget", 0.2)
    assert project.json("goal", "show", "g")["spent"]["usd"] == 0.2


@pytest.mark.slow
def test_a_resumed_job_goes_to_the_fallback_and_each_round_keeps_its_author(project, agents):
    agents(a=([say(DONE)], f'fallback = "b"\n{PRICE}'), b=(writes(HONEST), ""))
    job = run(project, "--max-usd=1", exits=1)
    pause("a")
    job = project.json("resume", job["id"], exits=0)
    assert (job["handovers"][0]["round"], job["model"]) == (2, None)
    assert [(each["agent"], each["charge"]) for each in job["agents"]] == [("b", 0), ("a", 0.1)]
    assert "Fallback" in project.signoff("show", job["id"]).stdout
