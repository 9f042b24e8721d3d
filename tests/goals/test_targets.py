"""A goal beside its target: merged by hand, left behind, or stranded. No agent runs here."""

import pytest

from signoff.config.home import find_home
from signoff.goals import goal as goals
from signoff.store import journal
from signoff.store.owner import open_store
from support.projects import HONEST, PYTEST
from support.serving import feature
from support.speeds import slow
from support.stores import cli, error_of, words

BRANCH = "signoff/goal/g"


@pytest.fixture(autouse=True)
def goal(project, monkeypatch):
    """A goal whose one todo a person has done, with a commit on its branch."""
    monkeypatch.chdir(project.root)
    cli("goal", "new", "g", "--manual", "--test", PYTEST)
    cli("todo", "add", "g", "Mend the pager")
    cli("todo", "done", "t1", "--lease", cli("todo", "claim", "g")["lease"])
    project.git("switch", "-qc", BRANCH)
    project.commit(HONEST)
    project.git("switch", "-q", "main")


def needs():
    return [(item["kind"], item["next"]) for item in cli("status")["attention"]]


def test_ready_means_proven_on_the_target_as_it_is_now(project):
    assert needs() == [("unproven", "signoff goal check g")]
    project.commit({"notes.md": "News\n"})
    assert cli("goal", "check", "g")["changed_files"] == sorted(HONEST)
    assert needs() == [("promote", "signoff merge g")]
    relies = "from pager import page_count\n\n\ndef test_down():\n    assert not page_count(1, 2)\n"
    project.commit({"test_down.py": relies})
    assert needs() == [("unproven", "signoff goal check g")]
    assert not cli("goal", "show", "g")["ready_to_promote"]
    before = project.fingerprint()
    error = error_of("merge", "g", exits=1)
    assert error["code"] == "combination-fails" and "test_down" in error["message"]
    assert project.fingerprint() == before


def test_a_check_that_needs_review_makes_a_goal_ready_only_once_it_is_approved(project):
    cli("goal", "set", "g", "--test", "true")
    check = cli("goal", "check", "g", exits=3)
    assert needs() == [("unproven", "signoff goal check g")]
    cli("approve", check["id"])
    assert needs() == [("promote", "signoff merge g")]
    assert cli("merge", "g")["removed"] == [BRANCH]
    assert needs() == [] and project.branches() == ["main"]


@pytest.mark.parametrize(
    "how", [("merge", "--no-edit"), ("merge", "--squash"), ("cherry-pick",)], ids=" ".join
)
def test_a_goal_stops_asking_once_its_work_is_in_the_target(project, how):
    project.commit({"notes.md": "News\n"})
    project.git(*how, BRANCH)
    project.commit({})
    project.commit({"pager.py": "PAGES = 1\n"})
    assert needs() == []
    card = cli("goal", "show", "g")
    assert (card["merged"], card["behind"], card["branch"]) == (True, False, None)
    merged = cli("merge", "g")
    assert (merged["already_merged"], merged["removed"]) == (True, [BRANCH])


def test_a_trial_merge_that_is_undone_leaves_the_goal_its_work(project):
    project.git("merge", "-q", BRANCH)
    assert cli("goal", "show", "g")["merged"]
    project.git("reset", "-q", "--hard", "ORIG_HEAD")
    assert needs() == [("unproven", "signoff goal check g")]
    assert "test_partial" in cli("diff", "g")["patch"]
    cli("goal", "pause", "g")
    assert needs() == [("stopped", "signoff goal resume g")]


def test_work_that_was_reset_off_the_branch_is_not_called_merged(project):
    with open_store(find_home()) as store, store.transaction() as tx:
        tip = project.git("rev-parse", BRANCH)
        goals.update(tx, "g", tip=tip, published=tip)
    project.git("branch", "-f", BRANCH, "main")
    assert not cli("goal", "show", "g")["merged"]
    assert error_of("merge", "g", exits=1)["code"] == "not-accepted"


@pytest.mark.parametrize("home", ["sqlite", *slow("postgresql")], indirect=True)
def test_a_deleted_target_is_mended_by_one_command(project, home):
    project.git("branch", "release")
    cli("goal", "new", "h", "--base", "release")
    cli("todo", "add", "h", "More")
    project.git("branch", "-D", "release")
    assert ("stranded", "signoff goal set h --base main") in needs()
    assert error_of("goal", "run", "h")["code"] == "target-gone"
    assert error_of("goal", "set", "h", "--base", "mian")["code"] == "unknown-ref"
    assert cli("goal", "set", "h", "--base", "main")["target"] == "main"
    assert [item for item in cli("status")["attention"] if item["goal"] == "h"] == []


def test_a_moved_folder_is_mended_by_one_command(project, monkeypatch, tmp_path):
    cli("status")
    moved = project.root.rename(tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    assert needs() == [("stranded", "signoff goal move g NEW-FOLDER")]
    assert "signoff goal move" in error_of("goal", "check", "g")["message"]
    with open_store(find_home()) as store, store.reading() as tx:
        assert len([each for each in journal.after(tx, 0) if "goal move" in each["text"]]) == 1
    other = type(project)(tmp_path / "other", {"other.txt": "Other\n"})
    assert error_of("goal", "move", "g", str(other.root))["code"] == "other-repository"
    cli("goal", "move", "g", str(moved))
    assert needs() == [("unproven", "signoff goal check g")]


def test_a_deleted_branch_comes_back_even_after_git_has_dropped_its_commits(project):
    project.agent(feature("alpha"))
    cli("goal", "new", "h", "--test", "true")
    job = cli("run", "Alpha", "--goal", "h", exits=3)
    cli("approve", job["id"])
    tip = cli("wait", job["id"], exits=3)["landed"]
    project.git("branch", "-D", "signoff/goal/h", job["branch"])
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    assert ("promote", "signoff merge h") in needs()
    assert project.git("rev-parse", "signoff/goal/h") == tip


def test_nothing_needs_you_is_never_said_beside_a_goal_that_cannot_go_on(project):
    cli("todo", "add", "g", "More")
    assert "Nothing needs you" in words("status")
    cli("goal", "pause", "g")
    assert needs() == [("stopped", "signoff goal resume g")]
    cli("goal", "resume", "g")
    cli("gate", "reject", cli("gate", "open", "g", "Go on?")["id"])
    assert cli("should-run", "g", exits=None)["reason"] == "blocked"
    assert needs() == [("stopped", "signoff gate reopen g1")]
    assert "Nothing needs you" not in words("status")
