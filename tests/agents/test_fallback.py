"""A vendor's usage limit hands a job to the agent's fallback. The agents are built-in ones."""

import threading
import time
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from signoff.admission.assessors import without_needless_examiner
from signoff.admission.fallback import with_fallbacks
from signoff.admission.start import plan
from signoff.agents.base import Failure, Reply
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.errors import Unavailable
from signoff.jobs.record import Result, encode, record_of
from signoff.jobs.spec import Assessor, Spec
from signoff.relay.usage import Usage
from signoff.runner.handover import hand_over
from signoff.runner.land import approved_work
from signoff.runner.round import Round
from signoff.store import budgets, fleet, jobs, pauses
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
SPEC = Spec(
    mode="implement", repo_id="r", root="/", git_dir="/", base="b", head="b", sandbox="", checks={}
)
EXAMINED = replace(SPEC, agent="a", examiner=Assessor("a", by_default=True))
IN_A_FLEET = replace(EXAMINED, origin="https://forge.example/shop")
USED = Usage(1, 0, 1, 0.1)
COMMAND = '[agents.b]\nkind = "command"\ncommand = ["true"]'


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


def planned(project, **given):
    return plan(find_home(), project.root, "implement", {"task": TASK, "test": "true", **given})


def as_admitted(spec):
    """The spec with which a job would start now."""
    home = find_home()
    with open_store(home) as store:
        return with_fallbacks(home, store, load_user_config(home), spec, 1)


def admitted(project, **given):
    return as_admitted(planned(project, **given))


@pytest.fixture
def begun(project, agents):
    """The round of a job that has a budget of an hour, and whose author `a` has used ten cents."""
    agents(a=("true", 'fallback = "b"'), b=("true", ""))
    spec = replace(planned(project, timeout=3600), budgets=("goal:g",))
    with open_store(find_home()) as store:
        with store.transaction() as tx:
            lease = jobs.add(tx, "j1", spec.repo_id, spec.mode, encode(spec), "first")
            budgets.set_limits(tx, "goal:g", budgets.Limits())
            budgets.hold(tx, spec.budgets, lease, "a", 1)
        round_ = Round(find_home(), store, lease, spec)
        round_.folder.path.mkdir(parents=True)
        round_.begin()
        round_.recorder.save(usage=USED, models={"m": USED})
        yield round_


def reach_limit(round_):
    return hand_over(round_, "author", Reply("", Failure("model-limit", "A limit.")))


def run(project, *args, test=PYTEST, **options):
    return project._json_here("run", TASK, "--test", test, *args, **options)


def moves(job):
    return [(each["part"], each["agent"], each["fallback"]) for each in job["handovers"]]


@pytest.mark.slow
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


def test_time_that_has_passed_is_taken_from_a_goals_hours_once(begun):
    with begun.store.transaction() as tx:  # as after 40 minutes
        tx.update("charges", {"job": "j1"}, {"at": tx.now - 2400})
    begun._began_at -= 2400
    assert reach_limit(begun)
    assert round(begun.author.time_left / 60) == 20


def test_a_kill_just_after_a_handover_leaves_each_agent_its_own_cost(begun, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Round, "adopt", killed)
    with pytest.raises(KeyboardInterrupt):
        reach_limit(begun)
    with begun.store.reading() as tx:
        job = record_of(tx, jobs.get(tx, "j1"))
    assert [(each.agent, each.usage) for each in job.agents] == [("b", Usage()), ("a", USED)]


def test_landing_approved_work_does_not_count_its_models_again(begun):
    accepted = Result("review", commit="c", branch="b", usage=USED, models={"m": USED})
    begun.advance(accepted, "land")
    assert approved_work(begun).models == {}


def test_a_worker_keeps_the_exam_of_a_job_that_a_command_has_taken_over(project):
    project.configure(f'[agents.a]\nkind = "claude"\n{COMMAND}')
    spec = replace(IN_A_FLEET, agent="b")
    assert without_needless_examiner(spec, load_user_config(find_home())).examiner


def test_a_command_takes_a_fleets_new_job_but_no_attempt_escapes_the_exam(project):
    project.configure(f'[agents.a]\nkind = "claude"\nfallback = "b"\n{COMMAND}')
    pause("a")
    assert as_admitted(IN_A_FLEET).agents == ["b"]
    with pytest.raises(Unavailable, match="examiner"):
        as_admitted(replace(IN_A_FLEET, publish=False))


def test_a_fleets_fallback_needs_its_key_only_on_the_worker(project):
    fallback = 'kind = "builtin"\nbase_url = "http://127.0.0.1"\napi_key_env = "UNSET_KEY"'
    project.configure(f'[agents.a]\nkind = "claude"\nfallback = "b"\n[agents.b]\n{fallback}')
    pause("a")
    assert as_admitted(IN_A_FLEET).agents == ["b"]


def test_a_resumed_job_goes_to_the_queue_of_the_agents_that_it_now_has():
    find_home().create()
    with open_store(find_home()) as store, store.transaction() as tx:
        jobs.add(tx, "j1", "r", "implement", encode(IN_A_FLEET), "first")
        fleet.place(tx, jobs.Lease("j1", 1), "a")
        fleet.place(tx, jobs.Lease("j1", 2), "b")
        assert fleet.placement(tx, "j1").queue == "b"


def test_a_goal_warns_of_a_fallback_that_its_dollars_cannot_hold(project, agents):
    agents(a=("true", 'fallback = "b"'), b=([], 'headers.api-key = "dummy"\ncontext_window = 9999'))
    spec = replace(planned(project), goal="g")
    pause("a")
    assert "cannot hold `b`" in as_admitted(spec).warnings[-1]


@pytest.mark.slow
def test_a_repair_that_changes_nothing_does_not_give_the_fallback_anothers_model(project, agents):
    breaks = [shell(writes({"test_pager.py": NEW_TEST})), say(DONE)]
    script = {"test_partial": [AT_LIMIT], TASK: breaks}
    agents(a=(script, f'fallback = "b"\n{PRICE}'), b=("true", ""))
    job = run(project, exits=1)
    models = [(each["agent"], each["model"]) for each in job["agents"]]
    assert models == [("b", None), ("a", "m")]


@pytest.mark.slow
def test_an_examiners_fallback_has_all_of_its_own_limit_in_a_job_with_none(project, agents):
    examiner = {EXAMINER: [shell("true"), *EXAMINES]}
    agents(
        top='examiner = "e"',
        a=(writes(HONEST), ""),
        e=({EXAMINER: [AT_LIMIT]}, 'fallback = "b"'),
        b=(examiner, f"max_usd = 0.4\n{PRICE}"),
    )
    assert run(project, exits=0)["task_checked_by"] == ["examiner"]


@pytest.mark.slow
def test_the_record_of_attempts_says_that_a_fallback_took_over(project, agents):
    agents(a=([], 'fallback = "b"'), b=(writes(HONEST), ""))
    pause("a")
    job = run(project, "--attempts=2", exits=0)
    assert sum("its fallback `b` took over" in warning for warning in job["warnings"]) == 2
