"""Work that meets other work: a base that has moved, a union, and a goal's branch."""

import json

import pytest

from support.projects import BUGGY, FIXED, HONEST, PYTEST, WITNESS, codes, writes
from support.serving import by_brief, feature
from support.speeds import slow
from support.stores import cli, error_of

BRANCH = "signoff/goal/g"
NOTES = "".join(f"line {number}\n" for number in range(9))
LATER_TEST = "from pager import page_count\n\ndef test_later():\n    assert page_count({}) == {}\n"


@pytest.fixture(autouse=True)
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)


def main_moves(project, files):
    project.git("branch", "work")
    project.commit(files)
    project.git("switch", "-q", "work")


def test_a_test_that_main_has_added_since_was_not_removed(project):
    main_moves(project, {"test_later.py": LATER_TEST.format("30, 10", 3)})
    job = project.check(HONEST, "--base", "main", exits=0)
    assert (job["witnesses"], job["changed_files"]) == ([WITNESS], sorted(HONEST))


def test_a_stale_branch_that_would_break_main_is_rejected(project):
    main_moves(project, {"test_later.py": LATER_TEST.format("5, 10", 0)})
    head = project.commit(HONEST)
    project.git("switch", "-q", "main")
    job = project.check({}, "--head", head)
    assert [(each["code"], each["path"]) for each in job["reasons"]] == [
        ("test-failed", "test_later.py")
    ]


def test_a_branch_that_conflicts_with_its_base_is_incomplete(project):
    project.commit({"logo.bin": b"\0", "gone.md": "a\n"})
    main_moves(project, {"pager.py": BUGGY + "  # x", "logo.bin": b"\0main", "gone.md": None})
    job = project.check(
        {"pager.py": FIXED, "logo.bin": b"\0work", "gone.md": "b\n"}, "--base", "main"
    )
    assert (job["verdict"], set(codes(job))) == ("incomplete", {"conflict"})
    assert [each["path"] for each in job["reasons"]] == ["gone.md", "logo.bin", "pager.py"]


def union_of(project, **scripts):
    project.commit({"notes.md": NOTES})
    project.agent(by_brief(**scripts))
    tasks = json.dumps(list(scripts))
    return project.json("batch", "-", "--union", "--test", PYTEST, stdin=tasks)


@pytest.mark.slow
def test_a_union_merges_members_that_share_a_file(project):
    alpha, beta = (f"sed -i 's/line {n}/{n}/' notes.md\n" for n in (0, 8))
    job = union_of(project, ALPHA=feature("alpha") + alpha, BETA=feature("beta") + beta)
    notes = project.git("show", f"{job['branch']}:notes.md").splitlines()
    assert (job["verdict"], notes[0], notes[-1]) == ("proven", "0", "8")


def test_a_union_is_no_better_than_its_members(project):
    job = union_of(
        project,
        ALPHA=feature("alpha") + "echo a > notes.md",
        CLASH=feature("beta") + "echo b > notes.md",
        UNTESTED=writes({"rates.json": "{}"}),
    )
    assert (job["verdict"], codes(job)) == ("review", ["left-out", "job-not-proven"])
    first, second, _ = job["members"]
    assert second["left_out"] == f"It conflicts with job {first['id']} at notes.md."


@pytest.fixture
def racing(project, tmp_path):
    """Two jobs of a goal that start from one commit, and land in turn."""
    (gate := tmp_path / "gate").mkdir()
    wait = f"until test -e {gate}/open; do sleep 0.1; done\n"

    def race(slow, meanwhile, *options, **scripts):
        project.agent(by_brief(**scripts, SLOW=wait + slow), f'mounts = ["{gate}"]')
        cli("goal", "new", "g", "--test", PYTEST)
        for task in scripts.keys() & {"BEFORE"}:
            cli("run", task, "--goal", "g")
        job = cli("run", "SLOW", "--goal", "g", "--detach", *options)
        meanwhile()
        (gate / "open").touch()
        return cli("wait", job["id"], exits=None)

    return race


def lands(task):
    return lambda: cli("run", task, "--goal", "g")


def logo(text):
    return rf"printf '\0{text}' > logo.bin" + "\n"


@pytest.mark.parametrize(
    "other", [*slow(logo("first")), "rm logo.bin\n"], ids=["edited", "deleted"]
)
def test_a_conflict_with_no_marks_does_not_land_with_one_side_dropped(project, racing, other):
    project.commit({"logo.bin": b"\0"})
    scripts = {"HEAD": "true", "FAST": feature("alpha") + other}
    job = racing(feature("beta") + logo("second"), lands("FAST"), **scripts)
    assert [each["kind"] for each in job["rounds"]] == ["first", "merge", "follow-up"]
    assert (codes(job), job["landed"]) == (["side-dropped"], None)
    assert project.git("show", f"{job['branch']}:logo.bin") == "\0second"


@pytest.mark.slow
def test_a_binary_conflict_that_the_agent_joins_lands(project, racing):
    project.commit({"logo.bin": b"\0"})
    scripts = {"HEAD": logo("both"), "FAST": feature("alpha") + logo("first")}
    assert racing(feature("beta") + logo("second"), lands("FAST"), **scripts)["landed"]
    assert project.git("show", f"{BRANCH}:logo.bin") == "\0both"


def test_a_merge_does_not_make_up_for_a_missing_report(project):
    project.agent(by_brief(SILENT=feature("beta") + "exit", FAST=feature("alpha")))
    cli("goal", "new", "g", "--test", PYTEST)
    job = cli("run", "SILENT", "--goal", "g", exits=3)
    cli("run", "FAST", "--goal", "g"), cli("gate", "approve", "g1")
    job = cli("wait", job["id"], exits=3)
    assert (codes(job), job["rounds"][-1]["kind"]) == (["no-report"], "merge")
    assert job["landed"] == project.git("rev-parse", BRANCH)


@pytest.mark.slow
def test_a_commit_that_is_reset_off_the_branch_stays_off(project, racing):
    taken_off = []

    def reset():
        taken_off.append(project.git("rev-parse", BRANCH))
        project.git("branch", "--force", BRANCH, "main")

    racing(feature("beta"), reset, BEFORE=feature("alpha"), NEXT=feature("gamma"))
    cli("run", "NEXT", "--goal", "g")
    files = project.git("diff", "--name-only", "main", BRANCH).split()
    assert files == ["beta.py", "gamma.py", "test_beta.py", "test_gamma.py"]
    assert taken_off[0] not in project.git("rev-list", BRANCH)


@pytest.mark.slow
def test_a_reset_under_work_that_has_landed_unseen_is_not_undone(project):
    project.agent(by_brief(ALPHA=feature("alpha"), BETA=feature("beta")))
    cli("goal", "new", "g", "--test", PYTEST), cli("run", "ALPHA", "--goal", "g")
    project.git("switch", "-q", BRANCH)
    cli("run", "BETA", "--goal", "g")
    project.git("reset", "-q", "--hard", "main")
    assert "git revert" in error_of("run", "More", "--goal", "g")["message"]


@pytest.mark.slow
def test_attempts_that_are_resumed_after_a_conflict_undo_no_other_work(project, racing):
    project.commit({"notes.md": NOTES})
    first = feature("alpha") + "echo a > notes.md"
    job = racing(
        feature("beta") + "echo b > notes.md", lands("FAST"), "--attempts", "2", FAST=first
    )
    assert codes(job) == ["conflict"]
    assert codes(cli("resume", job["id"], exits=1)) == ["conflict"]
    assert project.git("show", f"{BRANCH}:notes.md") == "a"
