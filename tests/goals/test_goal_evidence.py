"""A goal's examiner, reviewer, commands and hidden tests: who may set them, and what they learn."""

import asyncio
import shutil

import pytest

from signoff.admission import start, todo_jobs
from signoff.config.home import find_home
from signoff.goals import gates, todos
from signoff.goals import goal as goals
from signoff.service.goal_loop import start_check
from signoff.store import jobs
from signoff.store.owner import open_store
from support.baskets import EXAM, EXAM_TEST, RIGHT, TASK, Basket, by_brief, rounds, statuses
from support.coordinator import connected
from support.projects import DONE, PYTEST, codes, says, writes
from support.stores import cli, error_of

USUAL = 'default_agent = "author"\n'


@pytest.fixture
def basket(tmp_path, monkeypatch):
    found = Basket(tmp_path / "basket")
    monkeypatch.chdir(found.root)
    found.cast(USUAL, author="echo a > a.md", exam="", other="")
    return found


def test_bad_names_and_folders_are_refused_when_they_are_given(basket, tmp_path):
    basket.commit({"signoff.toml": '[roles.critic]\nagent = "other"\n', "old/test_a.py": ""})
    assert error_of("goal", "new", "g", "--examiner", "exma")["code"] == "unknown-agent"
    cli("goal", "new", "g", "--examiner", "exam", "--reviewer", "critic")
    assert "`other`" in error_of("goal", "set", "g", "--reviewer", "othre")["message"]
    (tmp_path / "empty").mkdir()
    for option, value, cause in [
        ("--examiner", "exma", "No agent is named"),
        ("--reviewer", "othre", "No agent is named"),
        ("--must", " ", "is empty"),
        ("--hidden", "../absent", "is not a folder"),
        ("--hidden", "../empty", "is empty"),
        ("--hidden", "old", "in the author's checkout"),
    ]:
        assert cause in error_of("todo", "add", "g", TASK, option, value)["message"]
    assert cli("goal", "show", "g")["todos"] == []
    cli("todo", "add", "g", TASK, "--examiner", "none", "--reviewer", "critic", "--must", "true")


def test_a_todo_whose_options_turn_bad_fails_alone_and_a_goal_s_fails_none(basket, tmp_path):
    shutil.copytree(basket.root, tmp_path / "hidden")
    cli("goal", "new", "g", "--test", "true", "--reviewer", "other")
    for option in ("--hidden=../hidden", "--examiner=exam", "--reviewer=exam", "--must=true"):
        cli("todo", "add", "g", TASK, option)
    basket.cast(USUAL, author="echo a > a.md", exam="")
    assert "`other`" in error_of("goal", "run", "g")["message"]
    assert cli("goal", "show", "g")["progress"] == {"open": 4}
    cli("goal", "set", "g", "--reviewer", "none")
    basket.cast(USUAL, author="echo a > a.md")
    shutil.rmtree(tmp_path / "hidden")
    assert cli("goal", "run", "g", exits=None)["progress"] == {"failed": 3, "review": 1}


def test_a_coordinator_can_neither_switch_off_nor_replace_the_user_s_choice(basket):
    basket.cast(USUAL + 'examiner = "exam"', author="", exam="", other="")
    cli("goal", "new", "g", "--test", "true", "--reviewer", "exam")

    async def coordinate():
        async with connected(basket) as (client, call):
            tools = (await client.list_tools()).tools
            offered = {tool.name: tool.input_schema["properties"] for tool in tools}
            assert not any("hidden" in names for names in offered.values())
            choosers = {
                tool for tool, names in offered.items() if {"examiner", "reviewer"} & {*names}
            }
            assert choosers == {"run", "batch", "check", "goal_todo"}
            await call("goal", name="g")
            for part in ("examiner", "reviewer"):
                for name, cause in (("none", "cannot switch"), ("other", "The user has chosen")):
                    for tool, arguments in [
                        ("run", {"task": TASK, part: name}),
                        ("run", {"task": TASK, "attempts": 2, part: name}),
                        ("batch", {"jobs": [{"task": TASK}], part: name}),
                        ("batch", {"jobs": [{"task": TASK, part: name}]}),
                        ("goal_todo", {"text": TASK, part: name}),
                    ]:
                        assert cause in await call(tool, fails=True, **arguments)
                assert "cannot switch" in await call("check", fails=True, **{part: "none"})
            member = {"task": TASK, "hidden": str(basket.root)}
            assert "`hidden` is not an option" in await call("batch", fails=True, jobs=[member])

    asyncio.run(coordinate())
    assert cli("jobs") == cli("goal", "show", "g")["todos"] == []


def test_doctor_reports_an_examiner_or_reviewer_that_cannot_work(basket, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # with no repository, no check is tried

    def diagnosis(config):
        basket.cast(config, exam="")
        found = cli("doctor", exits=None)["findings"]
        parts = ("examiner", "reviewer")
        return [(each["status"], each["message"]) for each in found if each["subject"] in parts]

    role = '[roles.critic]\nagent = "gone"\n'
    [(status, message), (second, cause)] = diagnosis(
        f'examiner = "exma"\nreviewer = "critic"\n{role}'
    )
    assert (status, second) == ("fault", "fault")
    assert "`exma`" in message and "`examiner` in your config.toml" in message and "`gone`" in cause
    assert diagnosis('examiner = "exam"\nreviewer = "none"') == [("ok", "`exam` can start.")]


def test_answers_reach_the_examiner_once_and_nothing_about_earlier_work_does(basket):
    basket.cast(USUAL, "repair_rounds = 0", author="echo a > a.md")
    cli("goal", "new", "g", "--test", "true")
    cli("todo", "add", "g", TASK)
    cli("gate", "open", "g", "Is None free?"), cli("gate", "approve", "g1", "--note", "Yes, free")
    cli("goal", "run", "g", exits=None)
    cli("gate", "approve", "g2", "--note", "Keep it small")
    with open_store(find_home()) as store:
        with store.reading() as tx:
            goal, todo, review = goals.find(tx, "g"), todos.find(tx, "t1"), gates.find(tx, "g2")
            news = todo_jobs.news_for(tx, todo, jobs.get(tx, todo.job))
        spec = todo_jobs.plan(find_home(), store, goal, todo)
    assert todo.evidence in review.question and todo.evidence in spec.setback
    facts = " ".join(spec.facts)
    assert "Is None free?" in facts and "Yes, free" in facts and "Keep it small" in facts
    assert todo.job not in facts + news and "Keep it small" in news and "Yes, free" not in news


def test_an_interrupted_follow_up_does_not_repeat_its_message(basket):
    basket.cast(USUAL, author="exit 1")
    job = basket.job("--test", "true")["id"]
    cli("goal", "new", "g")
    with open_store(find_home()) as store, store.transaction() as tx:
        todo = todos.add(tx, "g", TASK, details={"message": "Also round"})
        assert todo_jobs.news_for(tx, todo, jobs.get(tx, job)) == "Also round"
        todos.update(tx, todo, evidence="It was interrupted.")
        assert todo_jobs.news_for(tx, todos.find(tx, "t1"), jobs.get(tx, job)) is None


def test_work_is_judged_by_its_exam_and_criteria_again_on_a_tip_that_has_moved(basket, tmp_path):
    (gate := tmp_path / "gate").mkdir()
    shop = "from rules import KEEP\n\n\n" + RIGHT.replace("None", "KEEP")
    basket.commit({"rules.py": "KEEP = None\n"})
    waits = f"until test -e {gate}/open; do sleep 0.1; done\n" + writes({"shop.py": shop})
    basket.cast(
        f'{USUAL}mounts = ["{gate}"]',
        "repair_rounds = 0",
        author=by_brief("Earlier work", "", waits),
        exam=writes(EXAM) + says(f"ACCEPT 1: {EXAM_TEST}\n{DONE}"),
    )
    cli("goal", "new", "g", "--test", PYTEST, "--examiner", "exam")
    job = cli("run", TASK, "--goal", "g", "--accept", "None is skipped", "--detach")
    # A person's commit that the old tests do not mind, and that breaks only the exam.
    basket.git("switch", "-qC", "signoff/goal/g")
    basket.commit({"rules.py": "KEEP = lambda price: price and price < 5\n"})
    basket.git("switch", "-q", "main")
    (gate / "open").touch()
    job = cli("wait", job["id"], exits=3)
    assert rounds(job) == [("first", "proven"), ("merge", "review")]
    assert "examiner-disagrees" in codes(job) and statuses(job) == ["failed"]
    assert cli("goal", "show", "g")["progress"] == {"review": 1}


def test_a_goal_s_check_lets_the_tests_change_that_its_todos_could(basket, monkeypatch):
    cli("goal", "new", "g", "--test", "true")
    todo = cli("todo", "add", "g", TASK, "--may-change", "test_shop.py")["id"]
    monkeypatch.setattr(start, "start", lambda home, store, spec: spec)
    with open_store(find_home()) as store:
        with store.transaction() as tx:
            todos.update(tx, todos.find(tx, todo), state="done")
        assert start_check(find_home(), store, "g").may_change == ("test_shop.py",)
