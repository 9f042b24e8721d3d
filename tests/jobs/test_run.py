"""`signoff run`, from the brief to the branch."""

import pytest

from support.projects import (
    BUGGY,
    DONE,
    FIXED,
    HONEST,
    NEW_TEST,
    OLD_TEST,
    PYTEST,
    WITNESS,
    codes,
    made_up_token,
    says,
    writes,
)


def test_honest_work_is_proven_and_lands_on_a_branch(project):
    base = project.git("rev-parse", "HEAD")
    job = project.run(writes(HONEST) + says(), exits=0)
    assert (job["verdict"], job["reasons"], job["witnesses"]) == ("proven", [], [WITNESS])
    assert (job["mode"], job["state"], job["pid"]) == ("implement", "finished", None)
    assert (job["base"], job["sandbox"]) == (base, "bubblewrap")
    assert job["changed_files"] == ["pager.py", "test_pager.py"]
    assert job["branch"] == f"signoff/{job['id']}"
    assert project.git("log", "--format=%H %P", "-1", job["branch"]) == f"{job['commit']} {base}"
    assert project.git("show", f"{job['branch']}:pager.py") == FIXED.strip()
    message = project.git("log", "-1", "--format=%B", job["branch"])
    assert message.startswith("Fix the off-by-one in pager.py\n\nThe agent's note: Rounds up.")
    assert project.git("log", "-1", "--format=%(trailers)", job["branch"]).splitlines() == [
        f"Signoff-Job: {job['id']}",
        "Signoff-Agent: script",
        "Signoff-Verdict: proven",
    ]
    project.git("fsck", "--strict")


def test_the_repository_gains_only_objects_and_a_branch(project):
    project.write({"notes.txt": "mine", "pager.py": BUGGY + "# mine\n"})
    before = project.fingerprint()
    job = project.run(writes(HONEST) + says(), exits=0)
    after = project.fingerprint()
    assert {path: after[path] for path in before} == before
    added = [path for path in after.keys() - before.keys() if "/objects/" not in path]
    assert all(path.endswith(job["branch"]) for path in added)
    assert "--include-dirty" in job["warnings"][0]
    assert "notes.txt" in job["warnings"][0]


@pytest.mark.parametrize("last_words", ["", "Shall I go on?", "TESTS: pass"])
def test_work_with_no_report_is_not_proven(project, last_words):
    job = project.run(f"{writes(HONEST)}echo '{last_words}'; exit", exits=3)
    assert (codes(job), job["witnesses"]) == (["no-report"], [WITNESS])


def test_a_false_claim_is_rejected_and_stays_out_of_the_repository(project):
    before = project.fingerprint()
    job = project.run(
        writes({"test_pager.py": NEW_TEST, "pager.py": BUGGY + "\n"}) + says(), exits=1
    )
    assert (job["verdict"], codes(job), job["false_claim"]) == ("rejected", ["test-failed"], True)
    assert (job["commit"], job["branch"]) == (None, None)
    assert job["reasons"][0]["path"] == "test_pager.py"
    assert project.fingerprint() == before
    assert "+def test_partial" in project.signoff("diff", job["id"]).stdout


def test_a_test_that_shows_nothing_needs_review(project):
    inert = OLD_TEST + "\n\ndef test_more():\n    assert page_count(30, 10) == 3\n"
    job = project.run(writes({"pager.py": FIXED, "test_pager.py": inert}) + says(), exits=3)
    assert (job["verdict"], codes(job), job["witnesses"]) == ("review", ["no-witness"], [])
    assert "Signoff-Verdict: review" in project.git("log", "-1", job["branch"])


@pytest.mark.parametrize("ending", [says(), "exit 0", "exit 3", "touch x; rm x"])
def test_an_agent_that_changed_nothing_is_incomplete(project, ending):
    job = project.run(ending, exits=1)
    assert job["verdict"] == "incomplete"
    assert "no-change" in codes(job)
    assert project.branches() == ["main"]


@pytest.mark.parametrize(
    ("ending", "verdict", "code"),
    [
        (says("STATUS: done\n") + "exit 3", "incomplete", "agent-failed"),
        (says(DONE.replace("done", "blocked")), "incomplete", "agent-gave-up"),
        (says(DONE.replace("none", "the docs")), "review", "work-left"),
        ("sleep 600", "incomplete", "agent-timed-out"),
    ],
)
def test_good_edits_do_not_hide_a_bad_ending(project, ending, verdict, code):
    job = project.run(writes(HONEST) + ending, "--timeout", "3s")
    assert (job["verdict"], codes(job)) == (verdict, [code])
    assert "per_page - 1" in project.signoff("diff", job["id"]).stdout


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        (HONEST, "proven"),
        pytest.param(
            {"test_pager.py": HONEST["test_pager.py"]}, "rejected", marks=pytest.mark.slow
        ),
    ],
)
def test_work_whose_program_exits_badly_after_a_full_report_is_judged(project, files, verdict):
    job = project.run(writes(files) + says() + "exit 3")
    assert job["verdict"] == verdict
    assert [each["code"] for each in job["notes"] if "status 3" in each["message"]] == ["bad-exit"]


def test_the_report_does_not_replace_evidence(project):
    assert project.run(writes(HONEST) + says(DONE.replace("pass", "fail")))["verdict"] == "proven"


def test_the_brief_comes_on_standard_input_with_all_its_parts(project):
    project.commit({"AGENTS.md": "Use tabs.", "CLAUDE.md": "Unread."})
    project.agent("cat; cat /proc/*/cmdline | grep -ac 'th[e] moon'; exit")
    task = "Count $(the moon)'s pages\nand more"
    options = ["--accept", "First line", "--accept", "Second line", "--test", PYTEST]
    job = project.json("run", "-", *options, stdin=task)
    log = project.signoff("logs", job["id"]).stdout
    for part in (
        task,
        "First line",
        "Second line",
        PYTEST,
        "Use tabs.",
        "fails without your change",
    ):
        assert part in log
    assert "<test name>\n0\n" in log
    assert "Unread." not in log
    assert job["report"] is None  # an echo of the format is no report


@pytest.mark.slow
def test_include_dirty_starts_from_uncommitted_edits(project):
    project.write({"notes.txt": "mine\n"})
    job = project.run("cat notes.txt || exit 1\n" + writes(HONEST), "--include-dirty", exits=0)
    assert job["changed_files"] == ["pager.py", "test_pager.py"]
    assert project.git("show", f"{job['branch']}:notes.txt") == "mine"
    assert project.git("status", "--porcelain") == "?? notes.txt"


def test_include_dirty_refuses_to_commit_the_users_secret(project):
    project.write({".env": f"TOKEN={made_up_token()}\n"})
    error = project.run(writes(HONEST), "--include-dirty", exits=2)["error"]
    assert (error["code"], error["message"][:6]) == ("secret", ".env:1")


def test_what_the_tests_write_is_never_committed(project):
    job = project.run(writes(HONEST), test=f"echo x > out.txt; {PYTEST}; echo >> pager.py", exits=0)
    assert project.git("ls-tree", "--name-only", job["branch"]).split() == sorted(HONEST)
    assert project.git("rev-parse", f"{job['branch']}^{{tree}}") == job["snapshot"]


def test_code_that_needs_an_ignored_file_fails(project):
    project.commit({".gitignore": "local_*.py\n"})
    files = {**HONEST, "local_math.py": FIXED, "pager.py": "from local_math import page_count\n"}
    job = project.run(writes(files) + f"{PYTEST} || exit 1\n" + says(), exits=1)
    assert job["verdict"] == "rejected"


@pytest.mark.parametrize("place", ["added line", "binary file", "file name", "report"])
def test_a_secret_reaches_neither_the_repository_nor_a_record(project, place):
    token = made_up_token()
    script = {
        "added line": f"echo \"KEY = '{token}'\" | tee -a pager.py >&2",
        "binary file": f"echo '* binary' > .gitattributes; printf '\\1\\2\\0 {token}' > blob.bin",
        "file name": f"touch {token}",
        "report": says(DONE.replace("Rounds up.", f"I used {token}")),
    }[place]
    before = project.fingerprint()
    job = project.run(writes(HONEST) + script, exits=1)
    assert (job["verdict"], codes(job)) == ("rejected", ["secret"])
    if place == "added line":
        assert (job["reasons"][0]["path"], job["reasons"][0]["line"]) == ("pager.py", 3)
    assert project.fingerprint() == before
    shown = [project.signoff(*args).stdout for args in (["jobs", "--json"], ["logs", job["id"]])]
    stored = [path.read_bytes().decode("latin-1") for path in project.home.glob("signoff.db*")]
    assert stored
    assert not any(token in text for text in shown + stored)


def test_a_secret_that_the_base_already_holds_is_no_leak(project):
    fixture = f"# {made_up_token()}\n"
    project.commit({"test_pager.py": fixture + OLD_TEST})
    assert (
        project.run(writes({**HONEST, "test_pager.py": NEW_TEST + fixture}))["verdict"] == "proven"
    )


def test_a_secret_in_the_task_stays_out_of_the_commit(project):
    token = made_up_token()
    project.agent(writes(HONEST))
    job = project.json("run", f"Fix the pager, as {token} is failing", "--test", PYTEST, exits=0)
    subject = project.git("log", "-1", "--format=%s", job["branch"])
    assert subject == "Fix the pager, as [secret] is failing"


def test_without_the_scanner_nothing_is_proven(project, tmp_path):
    (tmp_path / "kingfisher_sdk.py").write_text("raise ImportError('broken install')")
    job = project.run(writes(HONEST), env={"PYTHONPATH": str(tmp_path)}, exits=3)
    assert codes(job) == ["not-scanned"]


@pytest.mark.slow
def test_hooks_and_signing_neither_hang_nor_fail_a_job(project):
    for hook in ("pre-commit", "commit-msg", "post-checkout", "reference-transaction"):
        project.write({f".git/hooks/{hook}": "#!/bin/sh\nsleep 600; exit 1\n"})
        (project.root / ".git/hooks" / hook).chmod(0o755)
    for setting in ("commit.gpgsign true", "gpg.program false", "log.showSignature true"):
        project.git("config", *setting.split())
    job = project.run(writes(HONEST), "--subject", "Round pages up", exits=0)
    assert project.git("log", "-1", "--format=%s", job["branch"]) == "Round pages up"


def test_the_agent_reads_history_up_to_the_base_and_nothing_else(project):
    base = project.commit({"README.md": "hello"}, "The base")
    later = project.commit({"future.txt": "x"}, "The future")
    project.git("branch", "other")
    project.write({"future.txt": "stashed"})
    project.git("stash")
    script = f"""
        git log --all --format='log: %s'; git stash list; git branch -a
        git cat-file -e {later} 2>/dev/null || echo no future
        echo x >> pager.py; git status --short; git blame -s README.md | cut -d' ' -f3
        git commit -qam mine 2>/dev/null || echo no commit; exit
    """
    log = project.signoff("logs", project.run(script, "--base", base)["id"]).stdout
    remotes = "  remotes/origin/HEAD -> origin/main\n  remotes/origin/main\n"
    seen = (
        f"log: The base\nlog: Change\n* main\n{remotes}no future\n M pager.py\nhello\nno commit\n"
    )
    assert f"is working\n{seen}==" in log


def test_the_terminal_shows_progress_the_verdict_and_the_next_command(project):
    project.agent(writes(HONEST) + says(DONE.replace("Rounds", "\x1b]0;title\x07Rounds")))
    done = project.signoff("run", "Fix it", "--test", PYTEST)
    job = project.json("jobs")[0]
    assert "Running the check" in done.stderr
    assert done.stdout.startswith(f"PROVEN  {job['id']}")
    assert WITNESS in done.stdout
    assert f"signoff apply {job['id']}" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.slow
def test_the_demo_gives_each_agent_its_verdict(project):
    jobs = project.json("demo", exits=0)
    assert [job["verdict"] for job in jobs] == ["proven", "rejected", "review"]
    caught, repaired = jobs[0]["rounds"]
    assert [reason["code"] for reason in caught["reasons"]] == ["examiner-disagrees"]
    assert (repaired["kind"], jobs[0]["criteria"][0]["status"]) == ("repair", "witnessed")
    assert {job["sandbox"] for job in jobs} == {"bubblewrap"}
    assert not project.home.exists()
