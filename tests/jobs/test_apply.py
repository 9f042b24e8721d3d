"""`signoff apply` when the user's files are no longer those that the job started from."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from signoff.api import Signoff, SignoffError
from support.judging import checks_run_here
from support.projects import BUGGY, FIXED, HONEST, OLD_TEST, PYTEST, says, writes
from support.stores import cli, error_of

RENAME = {
    "pager.py": BUGGY.replace("page_count", "pages"),
    "test_pager.py": OLD_TEST.replace("page_count", "pages"),
}
CALLER = {
    "book.py": "import pager\n\n\ndef leaves(words):\n    return pager.page_count(words, 100)\n",
    "test_book.py": "import book\n\n\ndef test_leaves():\n    assert book.leaves(300) == 3\n",
}


@pytest.fixture(autouse=True)
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)
    with checks_run_here():
        yield


def job_that(project, files, **options):
    return project.run(writes(files) + says(), **options)["id"]


def test_work_that_fails_with_the_users_files_is_declined(project):
    project.agent(writes(CALLER))
    job = project.json("run", "Add book.leaves", "--test", PYTEST, exits=0)["id"]
    for change in (project.write, project.commit):
        change(RENAME)
        before = project.fingerprint()
        error = error_of("apply", job, exits=1)
        assert error["code"] == "combination-fails"
        assert "test_book.py::test_leaves fails" in error["message"]
        assert project.fingerprint() == before
    assert cli("apply", job, "--force") == {"applied": ["book.py", "test_book.py"]}


def test_work_is_merged_with_a_moved_head_and_applied_once(project):
    project.commit({"pager.py": f'"""Pages."""\n\n\n\n{BUGGY}'})
    job = job_that(project, {**HONEST, "pager.py": f'"""Pages."""\n\n\n\n{FIXED}'})
    project.commit({"pager.py": f'"""Counting pages."""\n\n\n\n{BUGGY}'})
    applied = cli("apply", job)
    assert (applied["applied"], applied["combination"]["verdict"]) == (sorted(HONEST), "proven")
    assert (project.root / "pager.py").read_text() == f'"""Counting pages."""\n\n\n\n{FIXED}'
    assert "already applied" in error_of("apply", job, exits=1)["message"]
    project.commit({})
    assert error_of("apply", job, exits=1)["code"] == "already-applied"


def test_an_edit_made_while_the_work_is_judged_is_kept(project):
    job = job_that(project, HONEST, test="true")
    project.commit({"README.md": "Pages."})
    with pytest.raises(SignoffError, match="changed while the work was judged"):
        Signoff().apply(job, watch=lambda _: project.write({"pager.py": "mine = 1\n"}))
    assert (project.root / "pager.py").read_text() == "mine = 1\n"


def test_nothing_is_written_through_a_link_or_over_an_edit_that_git_does_not_watch(project):
    project.commit({".gitignore": "lib\n", "lib.md": ""})
    job = job_that(project, {".gitignore": "", "lib/a.md": "a", "lib.md": "new"}, test="true")
    (project.root / "lib").symlink_to(project.home)
    assert error_of("apply", job, exits=1)["code"] == "in-the-way"
    (project.root / "lib").unlink()
    project.git("update-index", "--assume-unchanged", "lib.md")
    project.write({"lib.md": "mine"})
    assert error_of("apply", job, exits=1)["code"] == "does-not-apply"


def test_a_full_disk_leaves_every_file_as_it_was(project, tmp_path):
    job = project.run(writes(HONEST) + "yes | head -c 3000000 > z.txt", test="true")["id"]
    small = tmp_path / "small"
    project.git("worktree", "add", "-q", "--detach", str(tmp_path / "linked"))
    small.mkdir()
    script = f"""
        mount -t tmpfs -o size=1m tmpfs small && cp -r linked/. small && cd small
        {sys.executable} -m signoff apply {job}; echo "exit $?"; diff -r . ../linked && echo same
    """
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["exit", "4", "same"], done.stdout + done.stderr
    assert "The disk is full" in done.stderr


def test_a_failure_among_the_last_steps_puts_every_file_back(project, monkeypatch):
    job = job_that(project, {"new/a.md": "a", "pager.py": None, "test_pager.py": ""}, test="true")
    before, rename, failed = project.fingerprint(), Path.rename, []

    def full_at_the_end(source, target):
        if target == project.root / "test_pager.py" and not failed:
            failed.append(target)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", full_at_the_end)
    assert error_of("apply", job, exits=4)["code"] == "disk-full"
    assert project.fingerprint() == before
    assert sorted(path.name for path in project.root.iterdir()) == [
        ".git",
        "pager.py",
        "test_pager.py",
    ]
