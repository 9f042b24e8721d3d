"""Real work is sent back, approved and merged from the page."""

import pytest
from playwright.sync_api import expect

from signoff.api import Signoff
from support.browsing import DESK, expect_notice, look, on_both_screens, press
from support.projects import BUGGY, FIXED, HONEST, PYTEST, eventually, writes
from support.serving import EDIT, by_brief, serving, watch_config
from support.stores import cli

SPARE = {**HONEST, "pager.py": f"{FIXED}\n\ndef spare(n):\n    return n + 1\n"}
TASK = "Fix the off-by-one in pager.py\n\nA last page that is not full is a page too."


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return project


def comment(page, side, line, text):
    row = page.locator(f"#diff tr[data-path='pager.py'][data-side={side}][data-line='{line}']")
    row.locator("td").first.click()
    page.keyboard.type(text)


@pytest.mark.slow
@on_both_screens
def test_comments_on_lines_go_to_the_agent_once_and_its_work_is_merged(here, site, page):
    here.agent(by_brief(DELETE_THIS=writes(HONEST), Fix=writes(SPARE)))
    job = cli("run", TASK, "--test", PYTEST, "--accept", "21 items need 3 pages", exits=3)["id"]
    page.goto(f"{site.root}/jobs/{job}")
    first = page.locator("main > [id]").evaluate_all("all => all.map(each => each.id)")[:4]
    assert first == ["head", "task", "criteria", "verdict"]
    expect(page.locator("#head")).to_contain_text(str(here.root))
    expect(page.locator("#verdict .excerpt").first).to_contain_text("def spare")
    if page.viewport_size == DESK:  # on a phone, they follow the reasons
        expect(page.get_by_role("button", name="Approve")).to_be_in_viewport()
    look(page, "review", full_page=False)
    page.get_by_role("textbox").fill("Nearly.")
    comment(page, "new", 5, "DELETE_THIS")
    comment(page, "new", 1, "Never mind")
    page.locator(".comment", has_text="pager.py:1").get_by_role("button", name="Delete").click()
    press(page, "Approve")
    expect_notice(page, "your comments on lines would be lost")
    look(page, "review-comment")
    page.get_by_role("link", name="Diff", exact=True).click()
    expect(page.get_by_label("Comment on pager.py:5")).to_have_value("DELETE_THIS")
    comment(page, "old", 2, "This was the fault")
    look(page, "diff-comments")
    page.get_by_role("button", name="Send back", exact=True).dblclick()
    expect_notice(page, f"Job {job} is sent back.")
    expect(page.locator(".comment")).to_have_count(0)
    record = Signoff().wait(job)
    [message] = [each.message for each in record.rounds if each.kind == "resume"]
    assert message.startswith("Nearly.") and "Never mind" not in message
    assert "On pager.py:5\nThat line reads: def spare(n):\nDELETE_THIS" in message
    assert "return items // per_page\nThis was the fault" in message
    page.goto(f"{site.root}/jobs/{job}")
    press(page, "Approve")  # no test is named for its criterion
    press(page, "Merge into main")
    page.mouse.move(0, 0)  # or the buttons would stay, greyed
    expect(page.locator("#verdict h2")).to_have_text("Merged into main")
    expect(page.locator("main").get_by_role("button")).to_have_count(0)
    look(page, "merged", full_page=False)
    assert (here.root / "pager.py").read_text() == FIXED


@pytest.mark.slow
@on_both_screens
def test_a_long_merge_goes_on_behind_the_page_and_says_how_it_ended(here, site, page, tmp_path):
    (signals := tmp_path / "signals").mkdir()
    check = (
        f"test ! -e moved.md || until test -e {signals}/go; do sleep 0.1; done; test ! -e red.md"
    )
    config = f'mounts = ["{signals}"]'
    job = here.run(writes({"pager.py": FIXED}), test=check, config=config, exits=3)["id"]
    here.commit({"moved.md": "", "red.md": ""})
    page.goto(site.link)
    press(page, "Approve")
    expect(page.get_by_role("button", name="Merge into main")).to_be_visible()
    assert "switched to main" in site.act("merge", job, seen="1", into="other").text
    try:
        press(page, "Merge into main")
        expect_notice(page, "is not merged yet")
        expect(page.get_by_role("button", name="Merge")).to_be_disabled()
        assert site.act("merge", job, seen="1", into="main").is_redirect
        expect(page.locator("#running li")).to_have_count(1)
        look(page, "merging")
    finally:
        (signals / "go").touch()
    expect_notice(page, "Nothing was merged")
    page.reload()
    expect(page.locator("#approved")).to_contain_text("Nothing was merged")
    expect(page.get_by_role("status")).to_have_count(0)
    look(page, "unmerged")
    assert (here.root / "pager.py").read_text() == BUGGY
    here.commit({"red.md": None})
    press(page, "Merge into main")
    page.mouse.move(0, 0)  # or the buttons would stay, greyed
    expect_notice(page, f"Job {job} is merged into main.")
    expect(page.locator("#approved")).to_have_count(0)
    assert (here.root / "pager.py").read_text() == FIXED


@pytest.mark.slow
@on_both_screens
def test_a_goals_review_lands_and_the_goal_is_merged_from_the_inbox(here, site, page):
    here.agent(writes({"pager.py": FIXED}))
    cli("goal", "new", "g", "--test", PYTEST)
    job = cli("run", "Fix it", "--goal", "g", exits=3)["id"]
    page.goto(site.link)
    press(page, "Approve")
    expect_notice(page, f"Job {job} is approved.")
    assert Signoff().wait(job).landed
    cli("goal", "check", "g", exits=None)
    press(page, "Merge into main")
    expect_notice(page, "The goal g is merged into main.")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert (here.root / "pager.py").read_text() == FIXED


@pytest.mark.slow
@on_both_screens
def test_a_comment_on_an_earlier_round_moves_into_the_note(here, site, page):
    job = here.run(writes({"pager.py": FIXED}), test="true", exits=3)["id"]
    page.goto(f"{site.root}/jobs/{job}/diff")
    page.get_by_role("textbox").fill("Nearly.")
    page.reload()
    expect(page.get_by_role("textbox")).to_have_value("Nearly.")
    comment(page, "new", 2, "Why?")
    cli("resume", job, exits=3)
    page.reload()
    expect(page.get_by_role("textbox")).to_have_value("Nearly.\nOn pager.py:2 of round 1: Why?")


@pytest.mark.slow
@on_both_screens
def test_a_double_click_resumes_once(here, site, page):
    job = here.run(writes({"pager.py": FIXED}), test="false", exits=None)["id"]
    page.goto(f"{site.root}/jobs/{job}")
    site.csrf = page.locator("[name=csrf]").input_value()
    page.get_by_role("button", name="Resume").dblclick()
    expect_notice(page, f"Job {job} is resumed.")
    again = site.act("resume", job, seen="1")  # as a browser without scripts would
    assert "was already resumed" in site.http.get(site.origin + again.headers["location"]).text
    assert len(Signoff().wait(job).rounds) == 2


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash"])
def test_work_that_was_merged_with_git_leaves_the_inbox(here, site, page, how):
    job = here.run(writes({"pager.py": FIXED}), test="true", exits=3)
    here.git("switch", "-q", "-c", "trial", job["branch"])
    page.goto(site.link)
    expect(page.locator(f"#review-{job['id']}")).to_be_visible()
    here.git("switch", "-q", "main")
    here.git("merge", "-q", how, job["branch"])
    here.git("commit", "-q", "--allow-empty", "-m", "Mine")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert cli("show", job["id"], exits=None)["merged"]["into"] == "main"


@pytest.mark.slow
@on_both_screens
def test_a_watchers_work_is_published_from_the_inbox(here, gitea, site, page):
    gitea.push(here)
    here.agent(by_brief(Task=EDIT), watch_config(here, gitea, publish=False))
    gitea.api("owner", "POST", "issues", title="Add notes", assignees=["bot"])
    with serving():
        page.goto(site.link)
        gate = page.locator("#needs .item", has_text="Add notes")
        expect(gate).to_contain_text("Blocks its pull request", timeout=120_000)
        expect(gate.get_by_role("textbox")).to_have_attribute(
            "placeholder", "A note for the record"
        )
        look(page, "publish-gate")
        page.goto(f"{site.root}/outbox")
        expect(page.locator("#watch-w")).to_contain_text("last poll just now")
        look(page, "watchers")
        assert gitea.api("owner", "GET", "pulls") == []
        page.goto(site.link)
        press(gate, "Approve")
        expect_notice(page, "is approved.")
        [pull] = eventually(lambda: gitea.api("owner", "GET", "pulls"))
        assert "Add notes" in pull["title"]
        expect(page.get_by_text("Nothing needs you")).to_be_visible()
        page.goto(f"{site.root}/outbox")
        expect(page.locator("#messages .badge").first).to_have_text("delivered")
