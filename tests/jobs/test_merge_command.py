"""`signoff merge` of a job: what it takes, what it declines, and what a kill leaves."""

import os
import signal

import pytest

from support.mishaps import EDIT, intercepted_git, quick, spawn
from support.projects import FIXED, HONEST, NEW_TEST, PYTEST, WITNESS, eventually, writes
from support.serving import by_brief
from support.speeds import slow
from support.stores import cli, error_of, words

RELIES = "from pager import page_count\n\n\ndef test_down():\n    assert not page_count(1, 2)\n"


@pytest.fixture(autouse=True)
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)


def approved(project, script=EDIT, *options):
    job = quick(project, script, *options)
    cli("approve", job["id"])
    return job["id"]


def declined(project, job):
    """The error of a merge that has changed nothing."""
    before = project.fingerprint()
    error = error_of("merge", job, exits=1)
    assert project.fingerprint() == before
    return error


def test_approved_work_is_merged_and_tidied_and_other_edits_stay(project):
    project.commit({"mine.md": "One\n", "staged.md": "One\n"})
    job = quick(project)
    assert "signoff approve" in declined(project, job["id"])["message"]
    cli("reject", job["id"])
    assert "rejected" in declined(project, job["id"])["message"]
    cli("approve", job["id"])
    project.write({"mine.md": "Two\n", "staged.md": "Two\n", "new.md": "New\n"})
    project.git("add", "staged.md")
    project.git("config", "branch.main.mergeOptions", "--squash")
    status = project.git("status", "--porcelain")
    merged = cli("merge", job["id"])
    assert (merged["commit"], merged["check"]) == (job["commit"], None)
    assert project.git("rev-parse", "main") == job["commit"]
    assert (project.git("status", "--porcelain"), project.branches()) == (status, ["main"])
    assert cli("show", job["id"], exits=None)["merged"]["into"] == "main"
    assert "main already has that work" in words("merge", job["id"])


def test_status_stops_asking_about_work_that_was_merged_with_git(project):
    job = quick(project)
    assert [item["id"] for item in cli("status")["attention"]] == [job["id"]]
    project.git("merge", "-q", "--squash", job["branch"])
    project.commit({})
    assert cli("status")["attention"] == []


def test_nothing_changes_when_something_of_the_users_is_in_the_way(project):
    project.commit({".gitignore": "local.md\n"})
    job = approved(project, EDIT + writes({".gitignore": "", "local.md": "Agent's\n"}))
    project.write({"local.md": "Mine\n"})
    assert "local.md" in declined(project, job)["message"]
    project.write({"local.md": None, "pager.py": "MINE = 1\n"})
    assert declined(project, job)["code"] == "uncommitted-edits"
    project.git("add", "pager.py")
    project.write({"pager.py": FIXED})
    assert declined(project, job)["code"] == "uncommitted-edits"
    project.git("reset", "-q", "--hard")
    project.git("switch", "-q", "--detach")
    assert declined(project, job)["code"] == "no-branch"
    project.git("switch", "-q", "main")
    cli("apply", job)
    cli("merge", job)
    assert project.git("status", "--porcelain") == ""


def test_a_failing_merge_is_declined_and_resume_brings_the_job_up_to_date(project):
    job = project.run(by_brief(test_down=writes({"test_down.py": None}), Fix=writes(HONEST)))["id"]
    main = project.commit({"test_down.py": RELIES})
    error = declined(project, job)
    assert error["code"] == "combination-fails" and f"signoff resume {job}" in error["message"]
    resumed = cli("resume", job, exits=3)
    assert [each["kind"] for each in resumed["rounds"]] == ["first", "resume", "follow-up"]
    assert (resumed["base"], resumed["reasons"][0]["code"]) == (main, "test-removed")


@pytest.mark.slow
def test_after_a_conflict_resume_has_the_agent_settle_it(project):
    settle = "grep -q '<<<<<<<' pager.py && " + EDIT
    job = approved(project, by_brief(conflict=settle, Fix=EDIT))
    main = project.commit({"pager.py": FIXED.replace("- 1", "- 2"), "notes.md": "News\n"})
    assert declined(project, job)["code"] == "conflict"
    resumed = cli("resume", job, exits=3)
    assert (resumed["base"], resumed["changed_files"]) == (main, ["pager.py"])
    assert resumed["decision"] is None
    cli("approve", job), cli("merge", job)
    assert (project.root / "pager.py").read_text() == FIXED and (project.root / "notes.md").exists()


@pytest.mark.slow
def test_a_moved_branch_is_judged_by_its_own_checks_and_gets_a_merge_commit(project):
    config = f'[checks.default]\ncommands = ["{PYTEST}"]\n'
    project.commit({"signoff.toml": config})
    job = project.run(writes(HONEST), test=None)
    project.commit({"signoff.toml": config.replace('"]', '", "! grep -q partial test_pager.py"]')})
    assert declined(project, job["id"])["code"] == "combination-fails"
    main = project.commit({"signoff.toml": config, "notes.md": "News\n"})
    assert cli("merge", job["id"])["check"]["verdict"] == "proven"
    assert project.git("log", "-1", "--format=%P").split() == [main, job["commit"]]


@pytest.mark.slow
def test_new_doubts_are_not_covered_by_a_verdict_or_an_approval(project):
    job = project.run(writes(HONEST))["id"]
    project.commit({"test_pager.py": NEW_TEST, "pager.py": FIXED})
    assert cli("merge", job)["already_merged"]
    project.git("reset", "-q", "--hard", "HEAD~1")
    job = project.run(writes(HONEST))
    project.git("switch", "-q", job["branch"])
    project.commit({"extra.py": "def unused():\n    return 1\n"})
    project.git("switch", "-q", "main")
    assert "new doubts" in declined(project, job["id"])["message"]


@pytest.mark.slow
def test_only_the_jobs_own_change_is_merged_from_another_base(project):
    project.write({"draft.md": "Not for a commit\n"})
    job = approved(project, EDIT, "--include-dirty")
    cli("merge", job)
    assert project.git("status", "--porcelain") == "?? draft.md"
    assert project.git("log", "--format=", "--name-only", "HEAD~1..").split() == ["pager.py"]
    assert project.branches() == ["main"]


@pytest.mark.slow
def test_update_follows_the_checked_out_branch_with_no_agent_if_the_merge_holds(project):
    names_a_test = f"echo 'ACCEPT 1: {WITNESS}'"
    script = by_brief(Earlier="exit 1", Fix=writes(HONEST) + names_a_test)
    job = project.run(script, "--accept", "A part of a page counts")
    main = project.commit({"notes.md": "News\n"})
    updated = cli("resume", job["id"], "--update")
    assert [each["kind"] for each in updated["rounds"]] == ["first", "resume"]
    assert project.git("log", "-1", "--format=%P", job["branch"]).split() == [main, job["commit"]]


@pytest.mark.slow
def test_work_outside_a_sparse_checkout_is_merged(project):
    project.commit({"docs/guide.md": "Old\n", "src/code.txt": "Code\n"})
    job = approved(project, writes({"docs/guide.md": "New\n"}))
    project.git("sparse-checkout", "set", "src")
    cli("merge", job)
    assert project.git("show", "main:docs/guide.md") == "New"
    assert not (project.root / "docs").exists()


@pytest.mark.parametrize(
    "step",
    ["*--ff-only*", *slow("*merge-tree*", "*unpack-objects*", "*update-ref*--no-deref*-d*")],
)
def test_a_kill_during_a_merge_loses_nothing(project, tmp_path, step):
    job = approved(project)
    project.commit({"notes.md": "News\n"})
    project.write({"notes.md": "Mine\n"})
    pause = f"until test -e {tmp_path}/go; do sleep 0.05; done"
    env = os.environ | intercepted_git(tmp_path / "bin", step, pause)
    with spawn(project, "merge", job, env=env) as merging:
        eventually((tmp_path / "bin/reached").exists)
        os.killpg(merging.pid, signal.SIGKILL)
    (tmp_path / "go").touch()
    if step == "*--ff-only*":  # git goes on by itself
        eventually(lambda: project.git("show", "main:pager.py") == FIXED.strip())
    cli("merge", job)
    assert (project.git("status", "--porcelain"), project.branches()) == ("M notes.md", ["main"])
    assert (project.root / "pager.py").read_text() == FIXED
    assert project.git("rev-list", "--count", "--merges", "main") == "1"
