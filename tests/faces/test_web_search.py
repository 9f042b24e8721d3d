"""The Jobs and Agents pages in Chromium, at a phone's width."""

import pytest
from playwright.sync_api import expect

from signoff.app.session import writing
from signoff.config.home import find_home
from signoff.jobs.folder import job_folder
from signoff.proof.verdict import Reason
from signoff.store import decisions, jobs
from support.browsing import PHONE, look
from support.nights import add_round, spec_for, store_job

WHY = "tests/test_pager.py::test_the_last_page_is_counted fails: AssertionError: assert 2 == 3."
CUT_OFF = """[...document.querySelectorAll("main *")]
    .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
    .filter((each) => getComputedStyle(each).overflowX !== "visible" && !each.matches("input"))
    .map((each) => each.outerHTML.slice(0, 80))"""


@pytest.fixture
def night(page):
    """The ids of some jobs in two repositories of one name. The last one is running."""
    home, ids = find_home(), {}
    work = {"repo_id": "w", "root": "/home/ana/work/shop"}
    fork = {"repo_id": "f", "root": "/home/ana/forks/shop"}
    large, small = spec_for("修复分页错误", model="large", **work), spec_for(model="small", **work)
    with writing(home) as tx:
        files = [f"src/part{number}.py" for number in range(12)]
        ids["liar"] = store_job(tx, large, "review", changed_files=files, usd=0.4)
        lie = {"says": "pass", "false_claim": True, "reasons": [Reason("test-failed", WHY)]}
        add_round(tx, ids["liar"], large, "rejected", **lie)
        add_round(tx, ids["liar"], large, "incomplete", reasons=[Reason("cancelled", "Stopped.")])
        ids["small"] = store_job(tx, small, "review", reasons=[Reason("odd", WHY)], usd=0.1)
        decisions.add(tx, "approved", "ana", None, job=ids["small"], round_=1)
        ids["fork"] = store_job(tx, spec_for(model="large", **fork), says="pass", usd=1.25)
        ids["running"] = store_job(tx, spec_for("Tidy the basket", agent="claude", **fork))
        jobs.reopen(tx, jobs.Lease(ids["running"], 1), "resume", None)
        lock = job_folder(home, "f", ids["running"]).lock()  # or it would be taken for dead
    page.set_viewport_size(PHONE)
    with lock:
        yield ids


def listed(page):
    return page.locator("main .row .meta > code:first-child")


def search_for(page, text):
    page.get_by_role("searchbox").fill(text)
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()


def test_a_search_and_its_controls_agree_even_after_back(site, page, night):
    page.goto(f"{site.root}/jobs")
    expect(page.locator(f"#job-{night['liar']}")).to_contain_text("false claim in round 2")
    expect(page.locator(f"#job-{night['fork']}")).to_contain_text("forks/shop")
    repos = page.get_by_label("Repo").locator("option").all_inner_texts()
    assert sorted(repos) == ["Any repository", "forks/shop", "work/shop"]
    assert page.evaluate(CUT_OFF) == []
    look(page, "jobs")
    search_for(page, "basket")
    expect(listed(page)).to_have_text([night["running"]])
    page.get_by_label("Verdict").select_option("incomplete")
    search_for(page, f"分页 part11 {night['liar'][:4]}")
    expect(listed(page)).to_have_text([night["liar"]])
    page.go_back()
    expect(listed(page)).to_have_text([night["running"]])
    expect(page.get_by_role("searchbox")).to_have_value("basket")
    expect(page.get_by_label("Verdict")).to_have_value("")
    page.get_by_role("searchbox").fill("next")  # as a page that Back finds in memory would have it
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))")
    expect(page.get_by_role("searchbox")).to_have_value("basket")
    page.goto(f"{site.root}/jobs?agent=gone")
    expect(page.get_by_label("Agent")).to_have_value("gone")


@pytest.mark.slow
def test_an_agents_figures_fit_a_phone_and_lead_to_its_jobs(home, site, page, night):
    page.goto(f"{site.root}/agents")
    work = page.locator("section", has=page.get_by_role("heading", name="work/shop"))
    large, small = (work.locator("tr", has_text=model) for model in ("large", "small"))
    expect(large.locator("[data-label='Judged rounds']")).to_have_text("21 rejected")
    expect(large.locator("[data-label='False claims']")).to_have_text("100%1 of 1 job")
    expect(small.locator("[data-label='Approved']")).to_have_text("100%1 of 1 review")
    assert page.evaluate(CUT_OFF) == []
    look(page, "agents")
    large.get_by_role("link").click()
    expect(listed(page)).to_have_text([night["liar"]])
    expect(page.get_by_label("Model")).to_have_value("large")
    expect(page.get_by_label("Repo")).to_have_value("w")
    page.goto(f"{site.root}/jobs")
    search_for(page, f"分页 signoff/{night['liar']}")
    expect(listed(page)).to_have_text([night["liar"]])
