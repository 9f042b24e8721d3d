"""The store: leases, migrations, and files that it cannot use."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from signoff.config.home import home_at
from signoff.errors import Unavailable
from signoff.jobs.commit import conclude
from signoff.jobs.folder import job_folder
from signoff.jobs.record import Result, spec_of
from signoff.runner.main import run_round
from signoff.store import db, jobs
from signoff.store.owner import open_store
from support.mishaps import quick

WRITES = {
    "start": lambda tx, lease: jobs.start(tx, lease, 1),
    "phase": lambda tx, lease: jobs.set_phase(tx, lease, "work", "Working"),
    "save": lambda tx, lease: jobs.save_result(tx, lease, "saved"),
    "finish": lambda tx, lease: jobs.finish(tx, lease, "review", "final"),
    "reopen": lambda tx, lease: jobs.reopen(tx, lease, "resume", None),
}


def everything(tx):
    return [tx.rows(f"SELECT * FROM {table}") for table in ("jobs", "rounds", "holds")]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(steps=st.lists(st.tuples(st.sampled_from(list(WRITES)), st.integers(-1, 1)), max_size=30))
def test_only_the_current_lease_writes(store, steps):
    with store.transaction() as tx:
        for table in ("holds", "rounds", "jobs"):
            tx.change(f"DELETE FROM {table}")
        current, is_open = jobs.add(tx, "job", "repo", "implement", "{}").round, True
        jobs.hold(tx, "scope", "job")
        for name, offset in steps:
            before = everything(tx)
            allowed = offset == 0 and is_open == (name != "reopen")
            assert bool(WRITES[name](tx, jobs.Lease("job", current + offset))) == allowed
            if allowed:
                current, is_open = current + (name == "reopen"), name != "finish"
            else:
                assert everything(tx) == before
            assert bool(jobs.holders(tx, "scope")) == (is_open and current == 1)


def test_a_stale_runner_touches_neither_the_record_nor_the_files(project, home):
    job = quick(project, "true")
    with open_store(home) as store:
        with store.transaction() as tx:
            [stale] = jobs.starting_with(tx, job["id"])
            jobs.reopen(tx, stale.lease, "resume", None)
            before = everything(tx)
        folder = job_folder(home, stale.repo, stale.id)
        folder.scratch.mkdir()
        run_round(home, stale.lease)
        for result in (Result(), Result("proven", commit=job["base"])):
            conclude(home, store, spec_of(stale), stale.lease, result)
        with store.transaction() as tx:
            assert everything(tx) == before
    assert folder.scratch.exists()
    assert project.branches() == ["main"]


def test_many_open_a_new_store_at_once(tmp_path):
    def add(folder, number):
        with open_store(home_at(folder)) as store, store.transaction() as tx:
            jobs.add(tx, str(number), "repo", "check", "{}")
            return len(jobs.unfinished(tx))

    for folder in (tmp_path / str(attempt) for attempt in range(20)):
        folder.mkdir()
        with ThreadPoolExecutor(8) as pool:
            assert sorted(pool.map(add, [folder] * 8, range(8))) == list(range(1, 9))
    assert (folder / "signoff.db").stat().st_mode & 0o777 == 0o600


def test_many_open_a_new_home_at_once_on_either_store(home):
    def add(number):
        with open_store(home) as store, store.transaction() as tx:
            jobs.add(tx, f"{'aB~'[number % 3]}{number}", "repo", "check", "{}")
            return len(jobs.unfinished(tx))

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(add, range(8))) == list(range(1, 9))
    with open_store(home) as store, store.reading() as tx:
        assert {row.id[0] for row in jobs.starting_with(tx, "a")} == {"a"}


def test_a_migration_applies_whole_or_not_at_all(home, tmp_path, monkeypatch):
    with open_store(home) as store, store.transaction() as tx:
        jobs.add(tx, "job", "repo", "check", "{}")
    monkeypatch.setattr(db, "MIGRATIONS", shutil.copytree(db.MIGRATIONS, tmp_path / "next"))
    script = db.MIGRATIONS / "9999_more.sql"
    script.write_text("CREATE TABLE more (a TEXT); DROP TABLE absent;")
    with pytest.raises(Unavailable):
        open_store(home)
    script.write_text("CREATE TABLE more (a TEXT); -- and a last remark")
    with open_store(home) as store, store.transaction() as tx:
        assert (len(jobs.unfinished(tx)), tx.rows("SELECT * FROM more")) == (1, [])


def test_a_newer_or_damaged_store_is_refused_and_left_as_it_is(project):
    project.json("jobs")
    file = project.home / "signoff.db"
    whole = file.read_bytes()
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 9999")
    for data, exits, fix in [
        (file.read_bytes(), 2, "Upgrade"),
        (b"not a database" * 100, 4, "move it away"),
        (whole[:4096].ljust(len(whole), b"\xff"), 4, "move it away"),
    ]:
        file.write_bytes(data)
        assert fix in project.json("jobs", exits=exits)["error"]["message"]
        assert file.read_bytes() == data
    file.unlink()
    assert project.json("jobs") == []
