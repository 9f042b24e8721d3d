"""`signoff check`, and where a job's check comes from."""

import json
import os
import sys

import pytest

from signoff.workspace.detect import detect_command
from support.projects import (
    BUGGY,
    DETECTED,
    FIXED,
    HONEST,
    NEW_TEST,
    PYTEST,
    WITNESS,
    codes,
    writes,
)


def checks(**commands):
    return "".join(f'[checks.{name}]\ncommands = ["{run}"]\n' for name, run in commands.items())


def test_it_judges_the_working_tree_and_writes_nothing(project):
    project.write({"pager.py": FIXED})
    project.git("add", "pager.py")
    project.write({"test_new.py": NEW_TEST})
    before = project.fingerprint()
    job = project.check({}, exits=0)
    assert (job["verdict"], job["witnesses"]) == ("proven", ["test_new.py::test_partial"])
    assert (job["commit"], job["branch"]) == (None, None)
    assert project.fingerprint() == before
    assert project.json("jobs") == []
    assert [each["id"] for each in project.json("jobs", "--checks")] == [job["id"]]


def test_it_judges_any_two_commits(project):
    base, head = project.git("rev-parse", "HEAD"), project.commit(HONEST)
    project.commit({"pager.py": "broken("})
    assert project.check({}, "--base", base, "--head", head, exits=0)["witnesses"] == [WITNESS]
    assert project.check({}, "--base", head, "--head", "HEAD", exits=1)["verdict"] == "rejected"


def test_no_change_is_incomplete(project):
    assert codes(project.check({}, exits=1)) == ["no-change"]


def test_a_change_cannot_choose_its_own_judge(project):
    project.commit({"signoff.toml": checks(default=PYTEST)})
    easy = dict.fromkeys(["signoff.toml", "signoff.local.toml"], checks(default="true"))
    job = project.check({**easy, "test_pager.py": NEW_TEST}, test=None, exits=1)
    assert (job["verdict"], job["commands"]) == ("rejected", [PYTEST])
    assert "signoff.local.toml is part of the change" in job["warnings"][0]


def test_the_local_file_goes_over_the_shared_one(project):
    shared = checks(default="false") + 'timeout = "2s"\n'
    project.commit({"signoff.toml": shared, ".gitignore": "signoff.local.toml\n"})
    job = project.check({**HONEST, "signoff.local.toml": checks(default="sleep 600")}, test=None)
    assert (job["verdict"], codes(job)) == ("rejected", ["check-timed-out"])


def test_checks_are_never_read_from_a_jobs_branch(project):
    project.commit({"signoff.toml": checks(default=PYTEST)})
    job = project.run(
        writes({**HONEST, "signoff.toml": checks(default="true")}), test=None, exits=3
    )
    project.git("switch", "-q", job["branch"])
    assert project.run(writes({"pager.py": BUGGY}), test=None)["commands"] == [PYTEST]
    assert project.check({"pager.py": BUGGY}, test=None)["commands"] == [PYTEST]


def test_an_unknown_check_is_refused_before_work_starts(project):
    project.commit({"signoff.toml": checks(default=PYTEST, quick="true")})
    error = project.run("true", "--check", "quik", test=None, exits=2)["error"]
    assert error == {
        "code": "unknown-check",
        "message": "No check is named `quik`. Did you mean `quick`?",
    }
    assert project.json("jobs") == []


def test_the_usual_command_is_detected_and_named(project):
    project.write(HONEST)
    done = project.signoff("check")
    assert done.returncode == 0
    assert f"using `{DETECTED}`" in done.stderr


def test_with_no_check_the_best_verdict_is_review(project):
    project.commit({"test_pager.py": None})
    assert codes(project.check({"pager.py": FIXED}, test=None, exits=3)) == ["no-check"]


def test_an_exit_code_alone_is_at_best_review(project):
    assert codes(project.check(HONEST, test="true", exits=3)) == ["no-test-results"]
    assert codes(project.check(HONEST, test="false", exits=1)) == ["check-failed"]


def test_a_script_that_hides_the_exit_code_does_not_hide_a_failure(project):
    job = project.check({"test_pager.py": NEW_TEST}, test=f"{PYTEST} || true", exits=1)
    assert codes(job) == ["test-failed"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": '{"scripts": {"test": "jest"}}'}, "npm test"),
        ({"package.json": '{"scripts": {"test": "jest"}}', "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": "{}", "pnpm-workspace.yaml": ""}, "pnpm -r test"),
        ({"package.json": '{"scripts": {"test": "echo no tests"}}'}, None),
        ({"Cargo.toml": ""}, "cargo test --workspace"),
        ({"go.mod": ""}, "go test ./..."),
        ({"test_a.py": "class A(unittest.TestCase): ..."}, "python -m unittest"),
        ({"my tests/test_a.py": "TestCase"}, "python -m unittest discover -s 'my tests'"),
        ({"tests/test_a.py": "TestCase", "pyproject.toml": "[tool.pytest]"}, DETECTED),
        ({"Makefile": "all:\ntest: all\n"}, "make test"),
    ],
)
def test_detection(files, command):
    assert detect_command(files, lambda path: files.get(path, "")) == command


def test_a_shared_config_that_links_out_of_the_repository_is_not_read(project, tmp_path):
    (tmp_path / "outside.toml").write_text(checks(default="true"))
    (project.root / "signoff.toml").symlink_to(tmp_path / "outside.toml")
    assert "links out" in project.run("true", test=None, exits=2)["error"]["message"]


def test_a_program_named_by_its_path_is_shown_only_if_the_user_named_it(project):
    command, bare = f"'{sys.executable}' -m pytest -q", {"PATH": os.defpath}
    project.commit({"signoff.toml": checks(default=command)})
    assert codes(project.check(HONEST, test=None, env=bare)) == ["check-failed"]
    assert project.check(HONEST, test=command, env=bare)["verdict"] == "proven"
    script = json.dumps([sys.executable, "-c", "open('new.txt', 'w')"])
    project.configure(f'[agents.a]\nkind = "command"\ncommand = {script}\n')
    assert project.json("run", "Go", "--test", "true", env=bare)["changed_files"] == ["new.txt"]


def test_many_failures_are_summed_up_in_the_terminal(project):
    project.write({"test_many.py": "".join(f"def test_{n}(): assert {n} < 0\n" for n in range(9))})
    said = project.signoff("check", "--test", PYTEST).stdout
    assert said.count("[test-failed]") == 6 and "and 4 more" in said
    assert "- test_many.py::test_0 fails" in said and "(line 1)" in said


def test_many_reasons_of_one_kind_hide_no_other(project):
    unused = "".join(f"def spare_{number}():\n    return 1\n" for number in range(50))
    job = project.check({"spare.py": unused, "a.zig": "x", "b.zig": "y"}, test="true", exits=3)
    assert codes(job)[49:] == ["unused-definition", "no-grammar", "no-test-results"]
    assert job["reasons"][50]["message"].endswith("Not listed: 1 more of this kind.")
    assert "named no tests" in job["reasons"][51]["message"]
