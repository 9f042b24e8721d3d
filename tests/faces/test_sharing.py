"""Evidence that travels."""

from contextlib import chdir, redirect_stdout

from signoff.cli.main import run
from support.judging import Stream, checks_run_here
from support.projects import HONEST, PYTEST, WITNESS, made_up_token, says, writes
from support.stores import error_of, words


def test_check_prints_markdown_with_no_secret_and_exits_by_the_verdict(project):
    token = made_up_token()

    def check(files):
        project.write(files)
        with chdir(project.root), checks_run_here(), redirect_stdout(Stream()) as out:
            code = run(["check", "--markdown", "--test", PYTEST, "--task", f"Use {token}"])
        return code, out.getvalue()

    code, markdown = check(HONEST)
    assert code == 0 and markdown.startswith("### Proven: Use ") and WITNESS in markdown
    assert token not in markdown
    code, markdown = check({"test_pager.py": None})
    assert code != 0 and not markdown.startswith("### Proven")
    assert "Choose one" in error_of("check", "--markdown", "--sarif")["message"]


def test_a_page_that_is_passed_on_holds_no_secret(project, monkeypatch):
    token = made_up_token()
    project.agent(writes({"pager.py": f'TOKEN = "{token}"\n'}) + says())
    job = project.json("run", f"Log in with {token}", "--test", "true", exits=1)
    page = project.signoff("show", job["id"], "--html").stdout
    assert "The diff is left out" in page
    assert "Log in with [secret]" in page
    assert token not in page
    assert "Choose one" in error_of("show", job["id"], "--html")["message"]
    assert token not in (markdown := words("show", job["id"], "--markdown"))
    assert "rejected" in markdown.lower()
