"""A repository's vault, jobs and goals follow its folder."""

import pytest

from signoff.api import Signoff
from signoff.config.home import find_home
from signoff.jobs.moves import follow_move
from support.judging import json_here
from support.projects import FIXED


@pytest.mark.parametrize("was_used_there", [False, True])
def test_everything_follows_a_moved_folder(project, was_used_there):
    before = project.check({"pager.py": FIXED}, test="false")["id"]
    json_here(project.root, "goal", "new", "g")
    old = project.root
    project.root = old.rename(old.with_name("moved"))
    expected = [before]
    if was_used_there:
        expected.insert(0, project.check({"other.txt": "x"}, test="false")["id"])
    for _ in range(2):
        follow_move(find_home(), old, project.root)
    signoff = Signoff(project.root)
    listed = signoff.jobs(checks=True)
    assert [(job.id, job.repo) for job in listed] == [(job, str(project.root)) for job in expected]
    assert all(b"per_page - 1" in signoff.diff(job) for job in expected)
    assert len(list(project.home.glob("repos/*"))) == 1
    assert str(old) not in str(json_here(project.root, "goal", "show", "g"))
