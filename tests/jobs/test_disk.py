"""What a job leaves on the disk, and how that is reclaimed."""

import os
import sqlite3
import tarfile
import time
from contextlib import closing
from unittest import mock

import pytest

from signoff.api import Signoff
from signoff.config.home import find_home
from signoff.doctor.examine import examine
from signoff.git.checkout import Checkout
from signoff.git.shelf import Shelf
from signoff.jobs.folder import job_folder
from signoff.jobs.reclaim import LOG_REMOVED, reclaim
from signoff.store.owner import open_store
from signoff.words import DAY
from support.disks import holders_of
from support.judging import json_here
from support.mishaps import EDIT, hanging
from support.paths import TESTS
from support.projects import FIXED, codes, eventually, made_up_token, says


def reclaimed_after(days):
    """The reasons for what is removed that many days from now."""
    home = find_home()
    with mock.patch("time.time", return_value=time.time() + days * DAY), open_store(home) as store:
        return {each.why for each in reclaim(home, store)}


def folder_of(project, job):
    [vault] = project.home.glob("repos/*")
    return job_folder(find_home(), vault.name, job["id"])


def test_a_rejected_job_keeps_no_checkout_and_resumes_with_all_its_files(project):
    project.commit({".gitignore": "*.local\nbuild/\n"})
    first = "echo mine > notes.local; touch junk; mkdir build; head -c 2M /dev/zero > build/out\n"
    job = project.run(EDIT + first, test="test ! -e junk", exits=1)
    assert not list(project.home.glob("jobs/*/checkout"))
    assert reclaimed_after(29) == {"It is an old cache."}
    assert reclaimed_after(31) == {"It is an old log.", "Git ignores it, and it is old."}
    assert project.log(job) == LOG_REMOVED
    assert b"per_page - 1" in Signoff(project.root).diff(job["id"])
    project.agent("test ! -e build && cp notes.local seen && echo junk >> .gitignore")
    resumed = json_here(project.root, "resume", job["id"], exits=3)
    assert resumed["changed_files"] == [".gitignore", "pager.py", "seen"]
    assert not list(project.home.glob("jobs/*/checkout*"))


@pytest.mark.parametrize("step", ["put", "delete", "create", "clear"])
def test_a_kill_while_a_checkout_is_shelved_or_brought_back_loses_nothing(project, step):
    project.commit({".gitignore": "*.local\n"})
    job = project.check({"other.txt": "x"}, test="false")
    folder = folder_of(project, job)
    folder.ignore_rules.touch()
    folder.checkout.create(job["base"])
    files = {"pager.py": FIXED, "notes.local": "mine"}
    for name, text in files.items():
        (folder.checkout.tree / name).write_text(text)
    tree = folder.snapshot()
    owner = Shelf if hasattr(Shelf, step) else Checkout
    with mock.patch.object(owner, step, side_effect=SystemExit), pytest.raises(SystemExit):
        folder.shelve(job["base"], job["base"], may_reuse=False)
        folder.shelf.take()
    assert folder.snapshot() == tree
    folder.shelf.take()
    assert {name: (folder.checkout.tree / name).read_text() for name in files} == files
    assert folder.snapshot() == tree


def test_garbage_goes_and_whatever_a_job_names_stays(project):
    kept = project.check({"kept.txt": "kept words"}, test="false")  # no ref leads to its snapshot
    project.commit({"kept.txt": None, "later.txt": "later words"})
    cleaned = project.check({"gone.txt": "gone words"}, test="false")
    Signoff(project.root).clean(cleaned["id"])
    reclaimed_after(8)
    assert holders_of(project.home, "gone words") == holders_of(project.home, "later words") == []
    assert b"kept words" in Signoff(project.root).diff(kept["id"])
    assert codes(project.check({}, test="false")) == codes(cleaned)


def test_a_releases_home_is_reclaimed_with_no_command_and_still_opens(project):
    (home := find_home()).create()
    with tarfile.open(TESTS / "stored/0.1/files.tar.gz") as files:
        files.extractall(home.state)
    with closing(sqlite3.connect(home.state / "signoff.db")) as database:
        database.executescript((TESTS / "stored/0.1/store.sql").read_text())
        database.executescript("UPDATE rounds SET finished_at = 1")
    os.utime(home.state / "fence.json", (1, 1))
    signoff = Signoff(project.root)
    ids = [path.name for path in home.state.glob("jobs/*")]
    diffs = [signoff.diff(job) for job in ids]
    folder = folder_of(project, {"id": "ccqwsfyr"})  # as that release left a rejected job
    folder.ignore_rules.touch()
    folder.checkout.create(signoff.show("ccqwsfyr").snapshot)
    json_here(project.root, "status")
    eventually((folder.vault.folder / "collected").exists)
    assert not folder.checkout.folder.exists()
    assert folder.snapshot() == signoff.show("ccqwsfyr").snapshot
    assert folder.log.read_text() != LOG_REMOVED  # an upgrade removes nothing that was kept
    reclaimed_after(31)
    assert folder.log.read_text() == LOG_REMOVED
    assert [signoff.diff(job) for job in ids] == diffs


def test_a_checkout_that_no_snapshot_can_hold_stays(project):
    job = project.check({"other.txt": "x"}, test="false")
    folder = folder_of(project, job)
    folder.ignore_rules.touch()
    folder.checkout.create(job["base"])
    (folder.checkout.tree / "git~1").write_text("git forbids this name")
    shown = folder.vault.edit(job["base"], {"large.bin": folder.vault.write(b"LFS content")})
    (folder.checkout.folder / "trees").write_text(f"{job['snapshot']} {shown}")
    reclaimed_after(100)
    assert (folder.checkout.tree / "git~1").exists()
    assert "large.bin" in folder.vault.entries(shown)  # its snapshots are taken against that


def test_doctor_shows_the_size_and_counts_a_hard_link_once(tmp_path):
    (home := find_home()).create()
    (home.cache / "one").write_bytes(os.urandom(3 * 2**20))
    (home.cache / "two").hardlink_to(home.cache / "one")
    home.config.write_text('sandbox = "none"')
    found = {each.subject: each.message for each in examine(home, tmp_path, print)}
    assert f"{home.state} takes 3.0 MB" in found["disk"]


def test_a_forced_clean_leaves_no_copy_of_a_secret(project):
    token = made_up_token()
    project.commit({".gitignore": "*.local\n"})
    other = project.check({"other.txt": "x"}, test="false")
    project.write({"other.txt": None})
    reads = "t=$(grep -o 'ghp_[A-Za-z0-9]*' | head -1)\n"  # from its brief
    script = 'echo "KEY = \'$t\'" | tee key.py key.local; echo "$t" | cut -c5-\n'
    project.agent(reads + script + says())
    job = json_here(project.root, "run", f"Use the key {token}", "--test", "true", exits=1)
    assert set(codes(job)) == {"secret"}
    assert len(holders_of(project.home, token[4:])) >= 5
    removed = json_here(project.root, "clean", job["id"], "--force", exits=0)["removed"]
    assert removed[-1]["why"].startswith("No copy is left")
    assert holders_of(project.home, token[4:]) == []
    assert json_here(project.root, "show", job["id"])["task"] == "Use the key [secret]"
    assert b"other.txt" in Signoff(project.root).diff(other["id"])


def test_a_secret_in_a_commit_goes_with_the_last_job_that_has_it(project):
    token = made_up_token()
    project.git("switch", "-qc", "leaky")
    project.commit({"key.py": f"KEY = '{token}'\n"})
    first, second = (project.check({}, "--base", "main", test="true")["id"] for _ in range(2))
    signoff = Signoff(project.root)
    assert "A copy is left" in signoff.clean(first, force=True)[-1].why
    assert token.encode() in signoff.diff(second)
    assert "No copy" in signoff.clean(second, force=True)[-1].why
    assert holders_of(project.home, token) == []


@pytest.mark.slow
def test_a_secret_goes_while_another_job_runs(project):
    token = made_up_token()
    running = hanging(project)
    job = project.check({"key.py": f"KEY = '{token}'\n"}, test="true", exits=1)
    json_here(project.root, "clean", job["id"], "--force", exits=0)
    reclaimed_after(100)
    assert holders_of(project.home, token) == []
    assert json_here(project.root, "cancel", running["id"])["changed_files"] == ["pager.py"]
    assert not list(project.home.glob("jobs/*/checkout"))
    assert json_here(project.root, "resume", running["id"], "--message", "Finish", exits=3)[
        "branch"
    ]
