"""A live update moves nothing that a person is using."""

import pytest
from playwright.sync_api import expect

from signoff.app import jobs as app_jobs
from signoff.config.home import find_home
from signoff.jobs.folder import job_folder, new_job_id
from signoff.jobs.record import encode
from signoff.store import jobs, outbox
from signoff.store.owner import open_store
from support.browsing import expect_notice, look, on_both_screens
from support.nights import spec_for
from support.reviews import lone_review
from support.stores import cli

pytestmark = [pytest.mark.slow, on_both_screens]


@pytest.fixture
def store(clean_environment):
    find_home().create()
    with open_store(find_home()) as opened:
        yield opened


@pytest.fixture
def start_job(store):
    """It stores a job that counts as running, because this process holds its lock."""
    locks = []

    def start(task):
        job, spec = new_job_id(), spec_for(task)
        locks.append(job_folder(find_home(), spec.repo_id, job).lock())
        with store.transaction() as tx:
            jobs.add(tx, job, spec.repo_id, spec.mode, encode(spec))
        return job

    yield start
    for lock in locks:
        lock.close()


def rest_on(button):
    button.hover()
    return button.bounding_box()["y"]


def test_the_inbox_updates_around_the_button_under_the_pointer(store, site, page, start_job):
    older = lone_review(store)
    running = start_job("First")
    page.goto(site.link)
    cancel = page.locator(f"#running-{running} button")
    place = rest_on(cancel)
    newer = lone_review(store)
    start_job("Second")
    expect(page.locator("#running li")).to_have_count(2)
    expect(page).to_have_title("(2) Inbox · Signoff")
    assert cancel.bounding_box()["y"] == pytest.approx(place, abs=1)
    for job in (older, newer):
        app_jobs.dismiss(find_home(), job)
    expect(page.get_by_text("Nothing needs you")).to_be_attached()
    assert cancel.bounding_box()["y"] == pytest.approx(place, abs=1)


def test_a_row_that_goes_waits_for_the_pointer_to_leave(store, site, page):
    with store.transaction() as tx:
        for number in range(3):
            outbox.add(tx, str(number), "hook", f"News {number}")
    page.goto(f"{site.root}/outbox")
    drop = page.locator("#m2").get_by_role("button", name="Drop")
    place = rest_on(drop)
    for message in ("m1", "m2"):
        cli("outbox", "drop", message)
    expect(drop).to_be_disabled()
    expect(page.locator("#m1")).to_have_count(0)
    assert drop.bounding_box()["y"] == pytest.approx(place, abs=1)
    look(page, "gone-row")
    page.mouse.move(0, 0)
    expect(page.locator("#messages li")).to_have_count(1)


def test_a_note_outlives_its_item(store, site, page):
    job = lone_review(store)
    page.goto(site.link)
    page.get_by_role("textbox").press_sequentially("Half a")
    cli("reject", job)
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    page.keyboard.type(" thought")
    expect(page.get_by_role("textbox")).to_have_value("Half a thought")
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    look(page, "gone-note")
    page.get_by_role("textbox").clear()
    expect(page.get_by_role("textbox")).to_have_count(0)


def test_a_slow_double_click_does_not_reach_the_next_row(store, site, page):
    older, newer = lone_review(store), lone_review(store)
    page.goto(site.link)
    page.locator(f"#review-{newer}").get_by_role("button", name="Reject").click()
    expect_notice(page, f"Job {newer} is rejected.")
    expect(page.locator(f"#review-{newer}")).to_have_count(0)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.locator(f"#review-{older} button:hover").inner_text() == "Reject"
    with page.expect_response("**/*notice=late"):
        pass
    assert cli("show", older, exits=None)["needs_review"]


@pytest.mark.parametrize("tab", ["", "/log"])
def test_a_log_that_is_being_read_stays_where_it_is(site, page, start_job, tab):
    job = start_job("Talk")
    file = find_home().job(job) / "log"

    def write(numbers):
        with file.open("a") as log:
            log.writelines(f"é line {number:05} {'.' * 12}\n" for number in numbers)
        expect(text).to_contain_text(f"line {numbers[-1]:05}")

    page.goto(f"{site.root}/jobs/{job}{tab}")
    text = page.locator(".log pre")
    write(range(3000))
    text.evaluate("""pre => {
        const at = pre.firstChild.data.indexOf("line 02950");
        getSelection().setBaseAndExtent(pre.firstChild, at, pre.firstChild, at + 10);
        pre.parentNode.scrollTop = -800;
    }""")
    where = "getSelection().getRangeAt(0).getBoundingClientRect().top"
    place, before = page.evaluate(where), text.text_content()
    write(range(3000, 3300))
    write(range(3300, 6000))
    assert page.evaluate("String(getSelection())") == "line 02950"
    assert page.evaluate(where) == pytest.approx(place, abs=1)
    shown = text.text_content()
    assert shown.startswith(before) and file.read_text().endswith(shown)
    text.evaluate("pre => { getSelection().empty(); pre.parentNode.scrollTop = 0; }")
    expect(text).not_to_contain_text("line 02950")  # it follows the end again
