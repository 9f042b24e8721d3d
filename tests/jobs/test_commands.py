"""The commands that look at a job, stop it, or bring its work home."""

import base64
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.mishaps import EDIT, diff, family, hanging, is_running, quick, spawn
from support.projects import BUGGY, FIXED, Project, codes, eventually


def refusal(project, job, *args, **options):
    before = project.fingerprint()
    error = project.json("apply", job["id"], *args, exits=1, **options)["error"]
    assert project.fingerprint() == before
    return error["code"]


def test_a_running_job_can_be_watched_and_cancelled(project):
    job = hanging(project)
    running = project.json("wait", job["id"], "--timeout", "0.1", exits=4)
    assert (running["state"], running["phase"], running["verdict"]) == ("running", "work", None)
    assert b"per_page - 1" in diff(project, job)
    for command in ("apply", "resume"):
        assert project.json(command, job["id"], exits=4)["error"]["code"] == "still-running"
    with spawn(project, "logs", "-f", job["id"]) as leaver:
        leaver.stdout.readline()
        os.killpg(leaver.pid, signal.SIGINT)
        assert f"Job {job['id']} is still running" in leaver.communicate()[1]
    processes = family(running["pid"])
    with spawn(project, "logs", "-f", job["id"]) as follower:
        assert "edited\n" in iter(follower.stdout.readline, "")
        cancelled = project.json("cancel", job["id"], exits=0)
    assert (leaver.returncode, follower.returncode) == (130, 0)
    assert (cancelled["verdict"], codes(cancelled)) == ("incomplete", ["cancelled"])
    eventually(lambda: not any(map(is_running, processes)), 10)
    assert project.json("cancel", job["id"], exits=0) == cancelled
    assert refusal(project, job) == "not-accepted"
    assert project.json("apply", job["id"], "--force", exits=0) == {"applied": ["pager.py"]}


@pytest.mark.slow
def test_jobs_are_listed_by_repository_and_found_from_anywhere(project, tmp_path):
    old, new = quick(project, "true"), quick(project)
    assert project.json("jobs") == [new, old]
    assert project.json("jobs", "--limit", "1") == [new]
    lines = project.signoff("jobs").stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [[j["id"], j["verdict"]] for j in (new, old)]
    assert project.json("show", new["id"][:6], cwd=tmp_path) == new
    assert project.signoff("show", new["branch"]).stdout.startswith(f"REVIEW  {new['id']}")
    assert "The agent script is working" in project.json("logs", new["id"])["log"]
    assert refusal(project, old, "--force") == "no-change"
    other = Project(tmp_path / "other")
    assert other.json("jobs") == []
    assert refusal(other, new) == "other-repository"


def test_diff_and_apply_carry_every_kind_of_change(project, tmp_path):
    project.commit(
        {
            **dict.fromkeys(["file", "folder/a", "gone", "run.sh"], "x\n"),
            "old.bin": b"\0\1",
            "dos.txt": b"a\r\nb\r\n",
            "latin.txt": b"caf\xe9\n",
        }
    )
    script = r"""
        rm -r file folder gone; mkdir file; echo y > file/b; echo y > folder; chmod +x run.sh
        printf '\0\2' > old.bin; printf '\0\377' > new.bin; printf 'c \r\n' >> dos.txt
        printf '\350\n' >> latin.txt; printf 'no end' > ./-rf; touch 'a "b" *'
        echo y > "$(printf 'two\nlines')"; echo y > "$(printf '\377\033[31m')"; echo y > ':(top)é'
        ln -s /etc/hostname link; echo '*.txt -diff' > .gitattributes
    """
    job = quick(project, script, exits=3)
    assert {"two\nlines", "-rf", "\\udcff\x1b[31m", ":(top)é"} < set(job["changed_files"])
    patch = diff(project, job)
    assert base64.b64decode(project.json("diff", job["id"])["base64"]) == patch
    clone = tmp_path / "clone"
    project.git("clone", "-q", ".", str(clone))
    subprocess.run(["git", "apply", "--index"], input=patch, cwd=clone, check=True)
    assert project.git("write-tree", cwd=clone) == job["snapshot"]

    index = (project.root / ".git/index").read_bytes()
    project.git("config", "apply.whitespace", "error")
    (project.root / "empty").mkdir()
    done = project.signoff("apply", job["id"], cwd=project.root / "empty")
    assert (done.returncode, "\x1b" in done.stdout) == (0, False)
    assert (project.root / ".git/index").read_bytes() == index
    project.git("add", "-A")
    assert project.git("write-tree") == job["snapshot"]


def test_apply_is_all_or_nothing_and_overwrites_no_edit(project):
    project.commit({"folder/a": "x\n", ".gitignore": "*.log\n"})
    script = f"{EDIT}rm -r folder; echo y > folder; mkdir new; touch new/b kept.log; : > .gitignore"
    job = quick(project, script, exits=3)
    for path, code in {
        "folder/mine.log": "in-the-way",
        "new": "in-the-way",
        "kept.log": "does-not-apply",
        "new/b": "uncommitted-edits",
    }.items():
        project.write({path: "mine\n"})
        assert refusal(project, job) == code
        project.write({path: None})
    project.write({"pager.py": f"# mine\n{BUGGY}"})
    assert refusal(project, job) == "uncommitted-edits"
    project.commit({"pager.py": "rewritten = True\n"})
    assert refusal(project, job) == "does-not-apply"
    project.commit({"pager.py": BUGGY})
    project.write({"unrelated.txt": "mine"})
    project.json("apply", job["id"], exits=0)
    assert (project.root / "pager.py").read_text() == FIXED


def test_apply_goes_on_top_of_the_edits_that_the_job_started_from(project):
    project.write({"pager.py": f"{BUGGY}# mine\n"})
    job = quick(project, "echo '# more' >> pager.py", "--include-dirty", exits=3)
    project.json("apply", job["id"], exits=0)
    assert (project.root / "pager.py").read_text() == f"{BUGGY}# mine\n# more\n"


@pytest.mark.parametrize("arguments", [("jobs", "--json"), ("should-run", "g")])
def test_output_that_cannot_be_written_is_never_taken_for_a_verdict(project, arguments):
    project.json("goal", "new", "g", exits=0)
    reader, writer = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("w") as full, os.fdopen(writer, "w") as closed:
        for output, code in ((closed, 141), (full, 4)):
            with spawn(project, *arguments, stdout=output) as command:
                assert "Traceback" not in command.stderr.read()
            assert command.returncode == code
    with spawn(project, "run", "-", "--json", preexec_fn=lambda: os.close(0)) as command:
        assert "task is empty" in json.load(command.stdout)["error"]["message"]
