"""A goal's rules, as someone's own loop meets them. No job runs here."""

import json
import os
import subprocess
import sys
from datetime import datetime

import pytest

from signoff.errors import Unavailable
from signoff.goals import claims, gates, monitors, status, todos
from signoff.goals import goal as goals
from signoff.goals.answers import answers_for
from signoff.store import budgets
from signoff.store.jobs import Lease
from support.nights import spec_for, store_job
from support.paths import TESTS
from support.stores import Clock, cli, error_of, words


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)


@pytest.fixture
def goal(home, here):
    return cli("goal", "new", "g", "--objective", "Tidy up")


def add(text="Do it", *options):
    return cli("todo", "add", "g", text, *options)["id"]


def claim(*options):
    return cli("todo", "claim", "g", *options)


def end(how, taken, exits=0):
    return cli("todo", how, taken["id"], "--lease", taken["lease"], exits=exits)


def decision():
    found = cli("should-run", "g", exits=None)
    assert found["run"] == (found["reason"] == "ready") == bool(found["todo"])
    return found


def reason():
    return decision()["reason"]


def test_priority_then_age_and_dependencies_that_release_by_themselves(goal):
    assert (goal["reason"], goal["limits"]) == ("empty", {"jobs": 40, "usd": 10, "hours": 6})
    first, second, urgent = add(), add(), add("Now", "--priority", "0")
    last = add("Then", "--priority", "0", "--after", first, "--after", second)
    order = []
    while (next_todo := decision()["todo"]) and (taken := claim()):
        assert taken["id"] == next_todo["id"]
        order.append(end("done", taken)["id"])
    assert (order, reason()) == ([urgent, first, second, last], "done")
    assert error_of("todo", "claim", "g", exits=4)["code"] == "done"


def test_claims_never_overlap_in_scope(goal):
    add("a", "--scope", "src/a")
    add("inside", "--scope", "./src/a/*.py")
    beside = add("beside", "--scope", "src/ab")
    first = claim()
    assert (first["scopes"], claim()["id"], reason()) == (["src/a"], beside, "busy")
    assert decision()["wake_at"] >= first["expires_at"]
    end("done", first)
    assert claim()["text"] == "inside"


def test_a_stale_lease_writes_nothing_and_a_renewed_one_lasts(goal, clock):
    add()
    old = claim("--ttl", "10s")
    clock.ahead = 8
    cli("todo", "renew", old["id"], "--lease", old["lease"], "--ttl", "10s")
    clock.ahead = 16
    assert reason() == "busy"
    clock.ahead = 30
    assert end("done", old, exits=4)["error"]["code"] == "stale-lease"
    new = claim()
    assert new["id"] == old["id"] and new["lease"] != old["lease"]
    for how in ("done", "release", "renew"):
        end(how, old, exits=4)
    assert end("done", new)["state"] == "done"


def test_turns_roll_and_a_repeated_turn_is_charged_once(goal, clock):
    cli("goal", "set", "g", "--turns", "2", "--window", "1h")
    for _ in range(4):
        add()
    first = claim("--turn", "one")
    assert claim("--turn", "one") == first
    clock.ahead = 600
    end("done", first), end("done", claim())
    throttled = decision()
    assert throttled["reason"] == "throttled" and "80%" in throttled["warnings"][0]
    assert cli("status", "g")["goals"][0]["warnings"] == throttled["warnings"]
    assert claim("--turn", "one")["lease"] == first["lease"]
    wait = datetime.fromisoformat(throttled["wake_at"]).timestamp() - datetime.now().timestamp()
    assert 3500 < wait < 3602
    clock.ahead = wait
    claim()
    assert reason() == "throttled"


def test_a_clock_that_goes_back_frees_no_turn_and_strands_nothing(goal, clock):
    cli("goal", "set", "g", "--turns", "1", "--window", "1h")
    add()
    clock.ahead = 365 * 86400
    claim()
    clock.ahead = 0
    assert reason() == "throttled" and "clock has gone back" in decision()["warnings"][0]
    cli("status")
    assert reason() == "throttled" and "clock" not in str(decision())
    clock.ahead = 3700
    assert reason() == "ready"


def test_a_gate_blocks_only_what_it_names(goal):
    held, free = add(), add()
    add("after it", "--after", held)
    gate = cli("gate", "open", "g", "May it?", "--blocks", held)["id"]
    assert end("done", claim())["id"] == free
    assert reason() == "gated"
    assert [item["id"] for item in cli("status")["attention"]] == [gate]
    cli("gate", "reject", gate)
    assert (reason(), error_of("gate", "approve", gate)["code"]) == ("blocked", "gate-answered")
    cli("gate", "reopen", gate), cli("gate", "approve", gate)
    assert decision()["todo"]["id"] == held
    whole = cli("gate", "open", "g", "Go on at all?")["id"]
    assert reason() == "gated"
    cli("gate", "approve", whole), cli("goal", "pause", "g")
    assert reason() == "paused"


def test_idle_turns_stall_it_and_no_gate_switches_a_budget_off(goal, clock):
    cli("goal", "set", "g", "--stall-after", "3", "--turns", "4")
    add()
    end("release", claim()), end("release", claim()), claim("--ttl", "5s")
    clock.ahead = 10
    assert reason() == "stalled"
    [item] = cli("status")["attention"]
    assert item["kind"] == "stalled"
    cli("gate", "approve", item["id"])
    end("release", claim())
    cli("gate", "approve", cli("gate", "open", "g", "More turns?")["id"])
    assert reason() == "throttled"


def test_a_monitor_waits_at_no_cost_and_backs_off(goal, clock, project, store):
    project.write({"state": "red"})
    add("When it changes", "--watch", "cat state", "--every", "10s")
    add("Much later", "--not-before", "2h")
    waits = []
    for _ in range(3):
        assert reason() == "waiting"
        cli("goal", "poll", "g")
        with store.reading() as tx:
            assert monitors.due(tx) == []
            waits += [todo.poll_every for todo in monitors.due(tx, early=True)]
    assert waits == [20, 40, 80]
    project.write({"state": "green"})
    assert cli("goal", "poll", "g")["turns"] == 0
    end("done", claim())
    assert reason() == "waiting" and decision()["wake_at"]
    clock.ahead = 7201
    assert reason() == "ready"


def test_an_agent_is_told_the_answers_that_bear_on_its_todo(goal, store):
    mine, other = add("Mine"), add("Other")
    for question, blocks, note in (("Blue?", mine, "Navy"), ("Red?", other, "Pink")):
        gate = cli("gate", "open", "g", question, "--blocks", blocks)["id"]
        with store.transaction() as tx:
            gates.answer(tx, gate, "approved", note)
    cli("gate", "approve", cli("gate", "open", "g", "At all?")["id"])
    with store.reading() as tx:
        assert answers_for(tx, todos.find(tx, mine)) == [
            "A person was asked: Blue? They approved. Navy",
            "A person was asked: At all? They approved.",
        ]


def test_only_approved_work_may_land(goal, store):
    with store.transaction() as tx:
        job = store_job(tx, spec_for(), "review")
        claims.claim_for_job(tx, "g", job, None, "Do it")
        claims.job_ended(tx, job, "review", "It has no test.")
    for answer in ("rejected", "open", "approved"):
        with pytest.raises(Unavailable, match="no approved work"), store.transaction() as tx:
            claims.claim_to_land(tx, job)
        with store.transaction() as tx:
            gates.answer(tx, "g1", answer)
    with store.transaction() as tx:
        claims.claim_to_land(tx, job)
        assert todos.find(tx, "t1").state == "claimed"


def test_giving_up_is_news_only_at_the_last_try_and_a_lone_job_gets_no_other(goal, store):
    add()
    news = "SELECT text FROM events WHERE kind = 'goal'"
    with store.transaction() as tx:
        for wanted, state in ((None, "dropped"), (1, "open"), (1, "open"), (1, "failed")):
            assert not tx.rows(news)
            claims.claim_for_job(tx, "g", job := store_job(tx, spec_for()), wanted, "Alone")
            claims.job_ended(tx, job, "failed", "It broke.")
            assert todos.find(tx, f"t{wanted or 2}").state == state
        assert "gave up on t1" in tx.row(news)["text"]


def test_jobs_share_a_budget_until_it_could_not_cover_another(goal, store):
    def hold(tx, hours):
        lease = Lease(store_job(tx, spec_for()), 1)
        budgets.hold(tx, ("goal:g",), lease, "codex", hours)

    with store.transaction() as tx:
        hold(tx, 2), hold(tx, 3)
        with pytest.raises(Unavailable, match="Running jobs may yet spend"):
            hold(tx, 2)


def test_finishing_closes_what_is_left(goal):
    add(), add()
    taken = claim()
    assert cli("goal", "finish", "g", "--summary", "Enough")["reason"] == "done"
    end("done", taken, exits=4)
    assert error_of("todo", "add", "g", "More")["code"] == "goal-finished"
    shown = cli("goal", "show", "g")
    assert (shown["progress"], shown["notes"][0]["text"]) == ({"dropped": 2}, "Finished: Enough")


def test_bad_input_names_its_fault_and_changes_nothing(goal):
    a = add()
    b = add("b", "--after", a)
    c = add("c", "--after", b)
    cli("goal", "new", "other")
    before = cli("goal", "show", "g"), cli("goal", "list")
    for command, said in [
        (f"todo edit {a} --after {c}", "t1 after t3 after t2 after t1"),
        (f"todo edit {a} --after {a}", "cycle"),
        ("todo add g x --after t99", "no todo `t99`"),
        (f"todo add other x --after {a}", "in the goal `other`"),
        ("todo add g x --scope ../up", "path in the repository"),
        ("todo add g x --not-before 2030-13-01", "not a time"),
        ("todo add g x --priority 5", "0<=x<=4"),
        ("todo claim g --ttl soon", "not a duration"),
        ("todo done nothing --lease 1", "no todo"),
        ("should-run othr", "Did you mean `other`?"),
        ("should-run \udcff", "no goal"),
        ("gate approve g7", "no gate"),
        ("gate open g Why? --blocks t99", "no todo"),
        ("goal new G", "exists"),
        ("goal new a..b", "must suit a branch"),
        ("goal new x --window 0", "not a duration"),
        ("goal new x --max-usd nan", "from 0"),
        ("goal new x --agent nobody", "No agent is named"),
        (f"todo add g {'x' * 100_001}", "100 KB"),
    ]:
        assert said in error_of(*command.split())["message"], command
    assert (cli("goal", "show", "g"), cli("goal", "list")) == before


def test_text_is_shown_as_text(goal):
    add("\x1b[2Jwipe\n" + "\U0001f600" * 5000)
    cli("gate", "open", "g", "\x1b]0;title\x07?", "--blocks", add())
    assert "\x1b" not in words("status") + words("goal", "show", "g")
    assert words("status", "--line") == "1 needs you, g ready 0/2\n"
    assert len(words("should-run", "g")) <= 1024
    assert claim()["text"].endswith("\U0001f600" * 5000)


def test_the_decision_read_builds_nothing_for_display(here, store, monkeypatch):
    cli("goal", "new", "g")
    for _ in range(50):
        add()
    monkeypatch.setattr(status, "Card", None)
    with store.reading() as tx:
        read, real = [], tx.rows
        monkeypatch.setattr(
            tx, "rows", lambda sql, **v: read.append((sql, real(sql, **v))) or read[-1][1]
        )
        assert goals.decision(tx, "g")["run"]
    assert sum(len(rows) for _, rows in read) <= 5
    assert not any(word in sql for sql, _ in read for word in ("COUNT", "SUM", "notes", "charges"))


def test_the_guard_loads_next_to_nothing_and_reads_by_index(here, project):
    cli("goal", "new", "g"), add("Only")
    before = (project.home / "signoff.db").read_bytes()
    command = [sys.executable, "-X", "importtime", "-m", "signoff", "should-run", "g"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)) == (0, decision())
    assert (project.home / "signoff.db").read_bytes() == before
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "sqlite3" in loaded
    assert not loaded & {
        "click",
        "msgspec",
        "tomllib",
        "dataclasses",
        "typing",
        "pathlib",
        "subprocess",
    }
    from signoff.config.home import find_home
    from signoff.goals.decision import read_decision
    from signoff.store.owner import open_store

    with open_store(find_home()) as store, store.reading() as tx:
        plans = []

        def rows(sql, **values):
            plans.extend(row["detail"] for row in tx.rows(f"EXPLAIN QUERY PLAN {sql}", **values))
            return tx.rows(sql, **values)

        read_decision(rows, "g", tx.now)
    assert plans and [plan for plan in plans if "SCAN" in plan or "TEMP B-TREE" in plan] == []


RACER = """
import sys
from support.stores import cli
from signoff.cli import todo
print(flush=True)
sys.stdin.read()
while "id" in (taken := cli("todo", "claim", "g", exits=None)):
    sys.stdout.write(taken["id"] + "\\n")  # one write, or two racers' ids could run together
"""


@pytest.mark.slow
def test_sixteen_processes_share_no_todo_and_pass_no_limit(goal):
    cli("goal", "set", "g", "--turns", "25")
    for _ in range(40):
        add()
    code = (
        f"import os\nimport support.stores, signoff.cli.todo\nfor _ in range(4): os.fork()\n{RACER}"
    )
    env = os.environ | {"PYTHONPATH": str(TESTS)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], env=env, **pipes) as racers:
        assert [racers.stdout.readline() for _ in range(16)] == ["\n"] * 16
        racers.stdin.close()
        taken = racers.stdout.read().split()
    assert (len(taken), len(set(taken)), reason()) == (25, 25, "throttled")
