"""A fleet's job that has several agents, and evidence of the user's."""

import os
import shutil
import signal

import pytest

from signoff.admission.takeover import Attempt
from signoff.api import Signoff
from signoff.config.home import find_home
from signoff.errors import SignoffError
from signoff.runner.remote import run_placed
from signoff.store import db, jobs
from signoff.store import fleet as placements
from signoff.store.owner import open_store
from support.baskets import EXAM, EXAM_TEST, MIDDLE, RIGHT_WORK, TASK, Basket, pytest_file
from support.boxes import write_files
from support.fleets import Fleet, agent, joined
from support.projects import PYTEST, eventually, reporting, writes
from support.stores import cli


@pytest.fixture
def basket(tmp_path):
    return Basket(tmp_path / "basket")


@pytest.fixture
def fleet(basket, postgres, temporal_address, tmp_path, monkeypatch):
    with Fleet(tmp_path, postgres.new_database(), temporal_address) as found:
        yield joined(basket, found, monkeypatch)


@pytest.mark.slow
def test_only_the_worker_with_all_of_its_agents_takes_a_job(basket, fleet, tmp_path):
    author = f"test -f shop.md || {{ echo wait > shop.md; sleep 600; }}\n{writes(RIGHT_WORK)}"
    author = f"grep -q Notes && {{ echo a > a.md; }} || {{ {author}}}"
    exam = f'[agents.exam]\nkind = "command"\ncommand = {reporting(writes(EXAM))}\n'
    hidden = {"test_hidden.py": pytest_file(first="assert total([None, 2]) == 2")}
    write_files(tmp_path / "hidden", hidden)
    basket.write({"smoke.sh": "python -c 'import shop; shop.total([None])'"})  # not committed
    evidence = ["--examiner", "exam", "--hidden", "../hidden", "--must", "sh smoke.sh"]
    job = cli("run", TASK, "--test", PYTEST, *evidence, "--detach")
    assert "no worker offers script or exam for" in job["activity"]

    fleet.start_worker("one", agent(author) + exam.replace("agents.exam", "agents.spare"))
    plain = cli("run", "Notes", "--test", "true", exits=3)
    assert "examiner" not in basket.log(plain)  # a command is not its own examiner
    assert "no worker offers exam for" in cli("show", job["id"])["activity"]

    fleet.start_worker("two", agent(author) + exam)
    with open_store(find_home()) as store:

        def has_exam_and_edits():
            with store.reading() as tx:
                return tx.row("SELECT 1 FROM exams") and cli("show", job["id"])["snapshot"]

        eventually(has_exam_and_edits)
    os.kill(cli("show", job["id"])["pid"], signal.SIGKILL)
    done = cli("wait", job["id"])
    assert [each["kind"] for each in done["rounds"]] == ["first", "takeover"]
    assert (fleet.name_of(done), done["task_checked_by"]) == ("two", ["must", "hidden", "examiner"])
    assert EXAM_TEST in done["witnesses"] and not (tmp_path / "one/jobs" / job["id"]).exists()
    assert basket.log(done).count("The examiner exam is working") == 1
    assert MIDDLE.encode() in Signoff().diff(job["id"], exam=True)


def test_a_job_says_when_its_agents_are_on_different_workers(fleet):
    job = cli("run", TASK, "--test", "true", "--reviewer", "critic", "--detach")
    origin = job["activity"].rpartition(" for ")[2]
    with open_store(find_home()) as store, store.transaction() as tx:
        for name in ("script", "critic"):
            placements.announce(tx, name, {"agents": [name], "origins": [origin]}, 1, False)
    assert "offers script and critic together" in cli("show", job["id"])["activity"]


def test_a_lost_worker_s_turn_to_write_the_exam_is_given_up(fleet):
    job = cli("run", TASK, "--test", "true", "--examiner", "absent", "--detach")["id"]
    with open_store(find_home()) as store:
        with store.transaction() as tx:
            placements.assign(tx, job, "lost", 1)
            jobs.hold(tx, "exam:shared", job)

        def is_free():
            with store.reading() as tx:
                return not jobs.holders(tx, "exam:shared")

        fleet.start_worker("one", agent(""))
        eventually(is_free, 30)


def test_a_runner_from_before_exams_cannot_take_a_job(fleet, tmp_path, monkeypatch):
    """A worker that is already running starts a new runner for each job, so this holds it too."""
    job = cli("run", TASK, "--test", "true", "--must", "false", "--detach")
    shutil.copytree(db.MIGRATIONS, tmp_path / "old", ignore=shutil.ignore_patterns("00[1-9]*"))
    with monkeypatch.context() as older, pytest.raises(SignoffError, match="a newer Signoff"):
        older.setattr(db, "MIGRATIONS", tmp_path / "old")
        run_placed(find_home(), Attempt(job["id"], 1, 1.0))
    assert cli("show", job["id"])["state"] == "queued"
