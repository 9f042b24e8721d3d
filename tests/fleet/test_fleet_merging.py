"""Following main and merging, when the jobs run on a worker that has only origin."""

import pytest

from support.fleets import Fleet, agent, joined
from support.projects import FIXED, writes
from support.serving import by_brief, feature
from support.stores import cli, error_of

pytestmark = pytest.mark.slow
SETTLE = "sed -i '/^<<<<<<</d; /^=======/d; /^>>>>>>>/d' *.py"


@pytest.fixture
def fleet(project, postgres, temporal_address, tmp_path, monkeypatch):
    with Fleet(tmp_path, postgres.new_database(), temporal_address) as found:
        fleet = joined(project, found, monkeypatch)
        scripts = by_brief(marks=SETTLE, ALPHA=feature("alpha"), PAGER=writes({"pager.py": FIXED}))
        fleet.start_worker("one", agent(scripts))
        yield fleet


def test_a_goal_takes_in_commits_that_origin_lacks(project, fleet):
    cli("goal", "new", "g", "--test", "true")
    job = cli("run", "ALPHA", "--goal", "g", exits=3)
    cli("approve", job["id"]), cli("wait", job["id"], exits=3)
    project.commit({"notes.md": "News\n"})
    assert cli("goal", "run", "g")["ready_to_promote"]
    project.commit({"alpha.py": "MINE = 1\n"})
    assert cli("goal", "run", "g")["ready_to_promote"]
    cli("merge", "g")
    assert (project.root / "alpha.py").read_text() == "MINE = 1\ndef alpha():\n    return 1\n"
    assert project.branches() == ["main"]


def test_a_job_is_brought_up_to_date_on_a_worker_and_merged_here(project, fleet):
    job = cli("run", "PAGER", "--test", "true", exits=3)["id"]
    cli("approve", job)
    main = project.commit({"pager.py": FIXED.replace("- 1", "- 2")})
    assert error_of("merge", job, exits=1)["code"] == "conflict"
    assert cli("resume", job, exits=3)["base"] == main
    cli("approve", job), cli("merge", job)
    assert "- 1" in (project.root / "pager.py").read_text() and project.branches() == ["main"]
