"""Finding how much of some work a branch has, however it got there."""

import pytest

from signoff.errors import SignoffError
from signoff.git.repo import find_repo
from signoff.git.shared import shared_commit

LINES = "".join(f"line {number}\n" for number in range(12))


@pytest.fixture
def steps(project):
    """The base and two commits of work on it, while main has changed a line close by."""
    base = project.commit({"list.txt": LINES})
    project.git("switch", "-qc", "work")
    first = project.commit({"list.txt": LINES.replace("line 3", "first"), "new.txt": "one\n"})
    second = project.commit({"new.txt": "one\ntwo\n"})
    project.git("switch", "-q", "main")
    project.commit({"list.txt": LINES.replace("line 5", "theirs")})
    return base, first, second


def shared(project):
    repo = find_repo(project.root)
    before = project.fingerprint()
    found = shared_commit(repo, repo.commit("work"), repo.commit("main"))
    assert project.fingerprint() == before
    return found


def squash(project, commit):
    project.git("merge", "-q", "--squash", commit)
    project.commit({})


COPY = {
    "merge": lambda project, commit: project.git("merge", "-q", "--no-edit", commit),
    "rebase": lambda project, commit: project.git("cherry-pick", f"main..{commit}"),
    "squash": squash,
}


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("how", COPY)
def test_work_is_found_in_a_branch_even_after_its_lines_were_edited(project, steps, how, count):
    COPY[how](project, steps[count])
    assert shared(project) == steps[count]
    project.commit({"new.txt": "rewritten\n", "list.txt": "shorter\n"})
    assert shared(project) == steps[count]


@pytest.mark.parametrize(
    "theirs",
    [
        {},
        {"new.txt": "one\ntwo\n"},  # only a part
        {"list.txt": LINES.replace("line 3", "other"), "new.txt": "one\ntwo\n"},
        {"list.txt": LINES + "first\n", "new.txt": "one\ntwo\n"},  # the same words elsewhere
    ],
)
def test_work_that_only_looks_alike_is_not(project, steps, theirs):
    project.commit(theirs)
    assert shared(project) == steps[0]


def test_a_merge_never_starts_from_before_what_was_taken_in(project, steps):
    squash(project, steps[1])
    taken_in = project.commit({"bad.txt": "Bad\n"})
    project.git("switch", "-q", "work")
    project.git("merge", "-q", "--no-edit", "-X", "ours", "main")
    project.git("switch", "-q", "main")
    project.commit({"bad.txt": None, "list.txt": (project.root / "list.txt").read_text() + "end\n"})
    assert shared(project) == taken_in


def test_histories_that_share_nothing_get_a_clear_error(project, steps):
    project.git("branch", "-f", "work", project.git("commit-tree", "main^{tree}", "-m", "Alone"))
    with pytest.raises(SignoffError, match="no history in common"):
        shared(project)
