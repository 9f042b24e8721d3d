"""Which store owns the data, and moving it."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from signoff import api
from signoff.api import Signoff, SignoffError
from signoff.config.home import find_home
from signoff.errors import Unavailable
from signoff.store import db, move, outbox
from signoff.store.owner import connect, open_store, owner_of, tables
from support.mishaps import hanging
from support.projects import eventually
from support.stores import Postgres, cli, error_of, free_port

HOOK = '[channels.hook]\nkind = "webhook"\nurl = "http://127.0.0.1:1"\n'


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def used(project, monkeypatch):
    """A SQLite home with a goal, and a message that has had four attempts."""
    monkeypatch.chdir(project.root)
    project.configure(HOOK)
    cli("goal", "new", "g")
    cli("todo", "add", "g", "One")
    cli("todo", "add", "g", "é\0", "--after", "t1")
    cli("send", "hook", "Waiting", "--queue")
    with open_store(find_home()) as store, store.transaction() as tx:
        for _ in range(4):
            outbox.claim(tx, "hook", 1, -1, tx.now)
    return find_home()


def contents(home):
    with open_store(home) as store, store.reading() as tx:
        return {table: sorted(map(ascii, tx.rows(f"SELECT * FROM {table}"))) for table in tables()}


def live(home, url):
    def state(place):
        with connect(home, place) as store, store.transaction(fenced=False) as tx:
            return owner_of(tx)

    return [place for place in ("sqlite", url) if state(place).state == "live" and state(place).id]


def test_everything_moves_there_and_back(used, url, monkeypatch):
    before = contents(used)
    with open_store(used) as old:
        cli("store", "migrate", "--to", url)
        with pytest.raises(Unavailable, match="has moved"), old.transaction():
            pass
    monkeypatch.setenv("SIGNOFF_STORE", url)
    assert (contents(used), cli("store", "status")["backend"]) == (before, "postgresql")
    assert cli("todo", "add", "g", "Three")["id"] == "t3"
    before = contents(used)
    cli("store", "migrate", "--to", "sqlite"), monkeypatch.delenv("SIGNOFF_STORE")
    assert (contents(used), cli("store", "status")["epoch"]) == (before, 3)
    assert cli("outbox", "list")[0]["attempts"] == 4


def killed_at(step, url):
    """Whether a move died at that step: before or after a commit, or in a fence's write."""
    if pid := os.fork():
        status = os.waitpid(pid, 0)[1]
        assert status in (0, signal.SIGKILL)
        return bool(status)
    steps, real, replace = iter(range(999)), db.Store.transaction, os.replace

    def mark():
        return next(steps) == step and os.kill(os.getpid(), signal.SIGKILL)

    @db.contextmanager
    def transaction(store, write=True, **options):
        with real(store, write=write, **options) as tx:
            yield tx
            write and mark()
        write and mark()

    try:
        db.Store.transaction = transaction
        os.replace = lambda *paths: (mark(), replace(*paths), mark())
        move.move_store(find_home(), url)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.parametrize("outward", [True, False])
@pytest.mark.slow
def test_a_kill_at_any_step_is_seen_and_finished_by_running_it_again(used, url, outward):
    before, (source, target) = contents(used), ("sqlite", url)[:: 1 if outward else -1]
    refusals = 0
    for step in range(99):
        cli("store", "migrate", "--to", source)  # the control: the same move with no fault
        assert (contents(used), live(used, url)) == (before, [source])
        died = killed_at(step, target)
        assert len(live(used, url)) <= 1
        if "error" in (listed := cli("outbox", "list", exits=None)):
            assert "store migrate" in listed["error"]["message"]
            refusals += 1
        else:
            assert listed[0]["attempts"] == 4
        cli("store", "migrate", "--to", target)
        assert (contents(used), live(used, url)) == (before, [target])
        if not died:
            break
    assert step >= 12 and refusals >= 6


def test_a_move_needs_no_live_lease_and_an_empty_target(used, url, monkeypatch, tmp_path):
    taken = cli("todo", "claim", "g")
    assert error_of("store", "migrate", "--to", url, exits=4)["code"] == "lease-live"
    cli("todo", "done", taken["id"], "--lease", taken["lease"])
    with monkeypatch.context() as other:
        other.setenv("SIGNOFF_HOME", str(tmp_path / "other")), other.setenv("SIGNOFF_STORE", url)
        cli("goal", "new", "theirs")
    assert error_of("store", "migrate", "--to", url)["code"] == "store-occupied"
    assert [card["name"] for card in cli("goal", "list")] == ["g"]


def test_a_setting_that_disagrees_or_is_malformed_falls_back_loudly(used, url, monkeypatch):
    away = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db"
    for setting in (url, away, "mysql://x"):
        monkeypatch.setenv("SIGNOFF_STORE", setting)
        status = cli("store", "status")
        assert status["backend"] == "sqlite" and status["warning"] in cli.stderr
        assert (
            cli("status")["attention"][0]["kind"] == "store" and "hunter2" not in status["warning"]
        )
    assert "hunter2" not in error_of("store", "migrate", "--to", away, exits=4)["message"]
    assert cli("outbox", "list")[0]["attempts"] == 4


def test_an_empty_home_may_start_on_either_but_never_by_accident(url, monkeypatch):
    monkeypatch.setenv("SIGNOFF_STORE", f"postgresql://127.0.0.1:{free_port()}/db")
    error_of("outbox", "list", exits=4)
    monkeypatch.setenv("SIGNOFF_STORE", "postgres")
    assert error_of("outbox", "list")["code"] == "bad-store"
    monkeypatch.delenv("SIGNOFF_STORE")
    assert cli("store", "status")["backend"] == "sqlite"
    monkeypatch.setenv("SIGNOFF_STORE", url)
    assert (cli("store", "status")["backend"], cli.stderr) == ("postgresql", "")


@pytest.mark.parametrize(
    "damage", [b"", b'{"store": "sqli', b"[]", b'{"store": 1, "id": "", "epoch": 1}', None]
)
def test_a_damaged_or_lost_fence_is_no_fresh_start(used, url, monkeypatch, damage):
    before, fence = contents(used), used.state / "fence.json"
    cli("store", "migrate", "--to", url)
    assert json.loads(fence.read_text())["store"] == url and fence.stat().st_mode & 0o777 == 0o600
    fence.unlink() if damage is None else fence.write_bytes(damage)
    for command in (
        ["outbox", "flush"],
        ["should-run", "g"],
        ["store", "migrate", "--to", "sqlite"],
    ):
        assert "store migrate" in error_of(*command, exits=4)["message"]
    cli("store", "migrate", "--to", url)
    assert contents(used) == before


def test_an_owner_that_is_away_refuses_and_a_restart_is_ridden_out(used, tmp_path):
    with Postgres(tmp_path) as server:
        cli("store", "migrate", "--to", server.new_database())
        with open_store(used) as store:
            server.stop()
            assert error_of("outbox", "flush", exits=4)["code"] == "store-unavailable"
            server.start()
            with store.transaction() as tx:
                assert outbox.find(tx, "m1").attempts == 4


def test_wait_reads_again_when_its_connection_ends_in_the_middle(project, url, monkeypatch):
    monkeypatch.setenv("SIGNOFF_STORE", url)
    job, seen = hanging(project)["id"], []
    monkeypatch.setenv("PGAPPNAME", "waiter")
    waiting = ThreadPoolExecutor().submit(Signoff().wait, job, watch=seen.append)
    eventually(lambda: seen)
    cut = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE application_name = 'waiter' AND wait_event_type = 'Lock'"""
    with psycopg.connect(url) as blocker, psycopg.connect(url, autocommit=True) as admin:
        blocker.execute("LOCK TABLE jobs")
        eventually(lambda: admin.execute(cut).fetchall())
    project.json("cancel", job)
    assert [reason.code for reason in waiting.result().reasons] == ["cancelled"]


def test_wait_gives_up_on_a_server_that_stays_away(project, tmp_path, monkeypatch):
    monkeypatch.setattr(api, "STORE_PATIENCE", 0.2)
    with Postgres(tmp_path) as server:
        monkeypatch.setenv("SIGNOFF_STORE", server.new_database())
        job = hanging(project)["id"]
        with pytest.raises(SignoffError) as refusal:
            Signoff().wait(job, watch=lambda _: server.stop())
        server.start()
        project.json("cancel", job)
    assert refusal.value.code == "store-unavailable"
