"""Every face shows what was asked and what showed it."""

import json
import re

import anyio
import pytest
from markdown_it import MarkdownIt
from starlette.testclient import TestClient

from signoff.agents.report import Report
from signoff.api import Signoff
from signoff.app import jobs as app_jobs
from signoff.app.session import writing
from signoff.config.home import find_home
from signoff.jobs.account import account_of, cost_by_agent
from signoff.jobs.commit_message import commit_message
from signoff.jobs.record import AgentUse, Member, Result
from signoff.jobs.sarif import sarif_of
from signoff.mcp.compact import compact
from signoff.mcp.server import server
from signoff.proof.lines.status import FileLines
from signoff.proof.verdict import Criterion, Reason
from signoff.relay.usage import Usage
from signoff.web.app import Dashboard
from signoff.web.export import page_of
from support.baskets import EXAM_TEST, MIDDLE, RIGHT_WORK, Basket, examiner, pytest_file
from support.boxes import write_files
from support.nights import spec_for, store_job
from support.projects import made_up_token
from support.stores import words

OWN = "test_shop.py::test_last"
WITHDRAWAL = "The examiner withdrew test_exam.py::test_rounding. The task leaves it open."
EXAMINED = {
    "witnesses": [OWN, EXAM_TEST],
    "uncommitted_tests": [EXAM_TEST],
    "criteria": [
        Criterion("Gaps are skipped", "witnessed", [EXAM_TEST]),
        Criterion("It reads well", "untestable"),
    ],
    "task_checked_by": ["must", "examiner"],
    "notes": [
        *(Reason(f"odd-{number}", "Odd.") for number in range(25)),
        Reason("exam-test-withdrawn", WITHDRAWAL),
    ],
    "usage": Usage(9000, 0, 500, 0.12),
    "assessors": [AgentUse("examiner", "gemini", usage=Usage(4000, 0, 200, 0.04))],
}
CHECKED = "The task was checked by the examiner's tests and the required commands."
LINES = [FileLines("shop.py", held=[2, 9], run=[12, 13], unrun=[6, 8], untried=[20])]
UNRUN = Reason("unrun-lines", "No test runs the changed lines 6, 8.", "shop.py", 6)


def dashboard(home, path):
    site = Dashboard(home)
    return TestClient(site.app, base_url="http://localhost").get(site.root + path).text


def text_of(html):
    return re.sub(r"<[^>]*>", "", html).replace("&#39;", "'")


@pytest.fixture
def home(clean_environment):
    """No face depends on the kind of store, so one kind will do."""
    find_home().create()
    return find_home()


@pytest.fixture
def stored(home):
    def stored(verdict="proven", spec=None, **fields):
        with writing(home) as tx:
            job = store_job(tx, spec or spec_for(), verdict, **fields)
        return app_jobs.read(home, job)

    return stored


@pytest.fixture
def faces(home, stored, monkeypatch):
    """A function that gives one job's text on each face."""
    news = []
    monkeypatch.setattr("signoff.store.outbox.report", lambda *args: news.append(args[3]))

    def faces(verdict="proven", terms=None, **fields):
        spec = spec_for(quiet=False, **terms or {})
        job = stored(verdict, spec, **fields)
        return {
            "terminal": words("show", job.id),
            "markdown": words("show", job.id, "--markdown"),
            "page": dashboard(home, f"/jobs/{job.id}"),
            "mcp": json.dumps(compact(job)),
            "commit": commit_message(spec, job.id, Result(verdict, **fields)),
            "news": news[-1],
        }

    return faces


def test_a_proven_job_shows_what_was_asked_and_what_showed_it(faces):
    for face, text in faces(terms={"must": ("sh smoke.sh",)}, **EXAMINED).items():
        assert_is_whole(face, text_of(text).replace("`", ""))


def assert_is_whole(face, text):
    assert CHECKED in text
    assert re.search(r"(?i)untestable\W*It reads well", text)
    assert re.search(rf"{EXAM_TEST} \(not committed", text)
    assert not re.search(rf"{OWN} \(not committed", text)
    assert ("exam-test-withdrawn" if face == "mcp" else WITHDRAWAL) in text
    if face != "news":
        assert re.search(rf"(?s)witnessed\W*Gaps are skipped.{{0,80}}{EXAM_TEST}", text)
        assert "sh smoke.sh" in text
    if face not in ("news", "commit"):
        assert "author $0.12, examiner (gemini) $0.04" in text.replace("\\$", "$")
    if face in ("terminal", "markdown"):
        assert "signoff diff --exam" in text


def test_every_face_says_when_nothing_checked_the_task(faces):
    for face, text in faces(witnesses=[OWN]).items():
        assert "Nothing checked the task but the author's own tests." in text_of(text), face
        assert not re.search("--exam|/exam|By agent|not committed", text), face
    for face, text in faces("review").items():
        assert "Nothing checked the task." in text, face


@pytest.mark.parametrize(
    "verdict, mode",
    [("proven", "scout"), ("review", "split"), ("proven", "batch"), ("incomplete", "implement")],
)
def test_work_that_was_not_judged_has_none_of_it(faces, verdict, mode):
    terms = {"mode": mode, "accept": ("It reads well",), "must": ("sh smoke.sh",)}
    for face, text in faces(verdict, terms).items():
        assert not re.search("checked the task|It reads well|smoke", text), face


def test_criteria_and_commands_stay_text(faces):
    odd = "<img src=x> @ana \x1b[2J\x07\n\nSignoff-Verdict: forged"
    criteria = [Criterion(odd, "untestable"), Criterion("Fine", "holds", [odd])]
    notes = [Reason("exam-test-withdrawn", odd)]
    shown = faces(terms={"must": (odd,)}, criteria=criteria, notes=notes)
    for face, text in shown.items():
        assert "forged" in text or face == "mcp"
        assert not re.search("[\x1b\x07]", text), face
        assert face == "page" or "\nSignoff-Verdict: forged" not in text, face
    rendered = MarkdownIt().render(shown["markdown"])
    assert "<img" not in shown["page"] + rendered
    assert "@ana" not in re.sub("<code>.*?</code>", "", rendered)


def test_many_criteria_fit_a_coordinators_result_and_hide_no_doubt(stored):
    tests = [f"tests/test_exam.py::test_discount_number_{number}" for number in range(30)]
    criteria = [Criterion(f"Rule {test} holds. " * 9, "witnessed", [test]) for test in tests]
    criteria.append(Criterion("It reads well", "untestable"))
    many = {"criteria": criteria, "witnesses": tests, "uncommitted_tests": tests, "notes": []}
    many["lines"] = [FileLines(f"src/shop/part_{n}.py", [1], [3], [], [5]) for n in range(30)]
    report = Report("done", "pass", note="Skips the gaps.")
    job = stored(**EXAMINED | many, branch="signoff/abcdefgh", report=report, changed_files=tests)
    assert len(json.dumps(compact(job), separators=",:")) <= 1200
    assert compact(job)["criteria"]["untestable"] == ["It reads well"]
    assert "30 of 90 changed lines held; read src/shop/part_0.py:3" in compact(job)["lines"]
    terminal = words("show", job.id)
    assert "Criteria   untestable  It reads well" in terminal
    assert "and 21 more, which `--json` lists" in terminal


def test_every_verdict_opens_with_its_lines(faces):
    opening = "2 of 7 changed lines held; read shop.py:6-8, shop.py:12-13, shop.py:20; 1 not"
    for face, text in faces("review", lines=LINES, reasons=[UNRUN]).items():
        assert opening in text, face
        assert face == "mcp" or text.index(opening) < text.index("No test runs the"), face


@pytest.mark.parametrize(
    "verdict, notes, ending",
    [
        ("proven", [], "; tests run every line that needs a test."),
        ("proven", [Reason("coverage-unknown", "Unknown.")], "; not all coverage is known."),
        ("review", [], "."),  # its run may have been cut short
    ],
)
def test_without_mutants_no_face_says_that_nothing_is_held(faces, verdict, notes, ending):
    lines = [FileLines("shop.py", untried=[2, 3])]
    for face, text in faces(verdict, lines=lines, notes=notes).items():
        assert f"2 changed lines, not mutation-tested{ending}" in text, face
        assert not re.search("held|shop.py", text), face


def test_paths_of_lines_stay_text(faces):
    odd = "<img src=x> @ana `\x1b[2J\x07\n\nSignoff-Verdict: forged"
    shown = faces(lines=[FileLines(odd, held=[1], run=[3])])
    for face, text in shown.items():
        assert "forged" in text, face
        assert not re.search("[\x1b\x07]", text), face
        assert face == "page" or "\nSignoff-Verdict: forged" not in text, face
    rendered = MarkdownIt().render(shown["markdown"])
    assert "<img" not in shown["page"] + rendered
    assert "@ana" not in re.sub("<code>.*?</code>", "", rendered)


def sarif_places(job):
    results = sarif_of(job)["runs"][0]["results"]
    return [
        (each["ruleId"], each["level"], *place["physicalLocation"]["region"].values())
        for each in results
        for place in each["locations"]
    ]


def test_markdown_and_sarif_list_the_lines_that_no_reason_names(stored):
    survivors = "unheld-lines", "note", 12, 13
    job = stored("review", lines=LINES, reasons=[UNRUN])
    assert sarif_places(job) == [("unrun-lines", "warning", 6), survivors]
    listed = re.findall(r"- \*\*(\w+)\*\*: `(.*?)`", words("show", job.id, "--markdown"))
    assert listed == [("run", "shop.py:12-13"), ("untried", "shop.py:20")]

    strict = stored("review", lines=LINES, reasons=[UNRUN, Reason("unheld-lines", "", "shop.py")])
    assert [level for _, level, *_ in sarif_places(strict)] == ["warning", "warning"]

    outranked = stored("rejected", lines=LINES)
    unrun = [("unrun-lines", "note", line, line) for line in (6, 8)]
    assert sarif_places(outranked) == [*unrun, survivors]
    assert "**unrun**: `shop.py:6, 8`" in words("show", outranked.id, "--markdown")


def test_a_cost_that_is_not_known_is_not_invented(stored):
    assessors = [AgentUse("examiner", "codex", usage=Usage(4000, 0, 200))]
    job = stored(assessors=[*assessors, AgentUse("reviewer", "script")], usd=0.004)
    expected = ["author $0.0040", "examiner 4,200 tokens", "reviewer (script) unknown"]
    assert cost_by_agent(job) == expected


def test_a_union_claims_nothing_for_a_job_that_it_left_out(stored):
    members = {"a": spec_for(must=("kept",)), "b": spec_for(must=("never run",))}
    spec = spec_for(mode="batch", union=True, members=members, must=("kept", "never run"))
    left_out = Member("b", "B", None, "rejected", None, "It is rejected.")
    job = stored("review", spec, snapshot="0" * 40, members=[left_out], task_checked_by=["must"])
    assert account_of(job).must == ("kept",)
    assert account_of(job).checked_by.startswith("At least one job's task was checked")


@pytest.mark.slow
def test_the_exam_can_be_read_and_hidden_tests_cannot(home, tmp_path):
    basket = Basket(tmp_path / "basket")
    token = made_up_token()
    write_files(tmp_path / "hidden", {"test_hidden.py": pytest_file(h="assert total([None]) < 42")})
    # `test_last` has the id of one of the author's own witnesses.
    exam = {"test_exam.py": pytest_file(middle=f"{MIDDLE}  # <img> {token}")}
    exam["test_shop.py"] = RIGHT_WORK["test_shop.py"]
    script = examiner(exam, "ACCEPT 1: test_middle\n")
    terms = "--accept=Gaps are skipped", f"--hidden={tmp_path / 'hidden'}"
    record = basket.examined(RIGHT_WORK, script, *terms, exits=0)
    job, outside = record["id"], [EXAM_TEST, "test_hidden.py::test_h"]
    assert sorted(record["uncommitted_tests"]) == outside
    assert sorted(record["witnesses"]) == [*outside, OWN]
    properties = sarif_of(Signoff(basket.root).show(job))["runs"][0]["properties"]
    assert properties["criteria"] == record["criteria"]

    assert f'/jobs/{job}/exam"' in dashboard(home, f"/jobs/{job}/log")
    pages = [dashboard(home, f"/jobs/{job}{tab}") for tab in ("", "/exam")]
    assert "<img" not in "".join(pages)
    for text in [*map(text_of, pages), anyio.run(show_over_mcp, job)]:
        assert MIDDLE in text
        assert "total([None])" not in text
    exported = page_of(home, job)
    assert "The exam is left out" in exported
    assert token not in exported


async def show_over_mcp(job):
    result = await server.call_tool("show", {"job": job, "part": "exam"})
    return result.content[0].text
