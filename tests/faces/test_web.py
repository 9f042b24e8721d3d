"""The dashboard: its guard and its paging over HTTP, and its pages in Chromium."""

import re
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from signoff.app.session import writing
from signoff.code.citations import Citation, Finding
from signoff.config.batch import BatchJob
from signoff.config.home import find_home
from signoff.goals import gates as stored_gates
from signoff.goals import todos, watches
from signoff.jobs.record import Member, encode, result_of
from signoff.proof.lines.status import FileLines
from signoff.proof.verdict import Reason
from signoff.store import jobs, outbox
from signoff.web.export import page_of
from signoff.web.reader import diff_page, log_page
from support.nights import spec_for, store_job
from support.projects import DONE, FIXED, HONEST, PYTEST, WITNESS, made_up_token, says, writes
from support.stores import cli

MARKUP = "<img src=x onerror=alert(1)>\"'{{7*7}}"


def open_gate(question="May the old format go?"):
    cli("goal", "new", "export", "--objective", question)
    cli("todo", "add", "export", question)
    return cli("gate", "open", "export", question)["id"]


def gates():
    return [(gate["state"], gate["answer"]) for gate in cli("goal", "show", "export")["gates"]]


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return project


@pytest.mark.slow
def test_a_gate_is_answered_by_keyboard_while_the_page_updates(here, site, page):
    page.goto(site.link)
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    open_gate()
    expect(page.get_by_text("May the old format go?")).to_be_visible()
    for key in ("j", "Tab", *"Yes 1"):
        page.keyboard.press(key)
    with writing(find_home()) as tx:  # more urgent, so it comes in above the one in hand
        stored_gates.open_gate(tx, "export", "Go on?", kind="stall")
    expect(page).to_have_title("(2) Inbox · Signoff")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("g1 is approved.")
    page.get_by_role("button", name="Reject").click()
    expect(page.get_by_text("This was rejected, and holds back the whole goal")).to_be_visible()
    assert gates() == [("rejected", None), ("approved", "Yes 1")]
    light = page.evaluate(colour := "getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    page.keyboard.press("4")
    expect(page.get_by_role("heading", name="Agents")).to_be_visible()
    page.wait_for_load_state()
    assert page.evaluate(colour) != light


@pytest.mark.slow
def test_a_job_is_cancelled_resumed_and_followed_to_its_verdict(here, site, page, tmp_path):
    (signals := tmp_path / "signals").mkdir()
    wait = f"echo Reading the pager >&2; until [ -e {signals}/go ]; do sleep 0.1; done\n"
    work = writes(HONEST | {"pager.py": f"{FIXED}\n\ndef spare(n):\n    return n + 1\n"})
    job = here.run(wait + work + says(), "--detach", config=f'mounts = ["{signals}"]')["id"]
    try:
        page.goto(f"{site.root}/jobs/{job}")
        expect(page.locator("#log")).to_contain_text("Reading the pager")
        page.goto(site.link)
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("link", name="Fix the off-by-one").click()
        expect(page.locator("#verdict")).to_contain_text("The job was cancelled.")
        page.get_by_role("textbox").fill("Round up")
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("h1 .badge")).to_have_text("running")
    finally:
        (signals / "go").touch()
    expect(page.locator("h1 .badge")).to_have_text("review")
    expect(page.locator("#rounds")).to_contain_text("Round up")
    expect(page.locator("#rounds")).to_contain_text("s preparing")
    expect(page.locator("#claim")).to_contain_text("Rounds up.")
    functions = page.locator("#functions tr")
    expect(functions.filter(has_text="page_count")).to_contain_text(f"has a witness{WITNESS}")
    expect(functions.filter(has_text="spare")).to_contain_text("no test notices")
    expect(page.locator("#tests td")).to_have_text(
        [f"{WITNESS} witness", "absent", "passed", "test_pager.py::test_full", "passed", "passed"]
    )
    line = page.locator("#diff .add", has_text="def spare")
    expect(line.locator("td")).to_have_text(["", "5", "", "def spare(n):"])
    expect(line.locator("+ .finding")).to_contain_text("Nothing uses spare")
    expect(line.locator("+ tr + .finding")).to_contain_text("No test notices when spare")
    assert page.evaluate("getComputedStyle(document.querySelector('.diff .k')).color") != (
        page.evaluate("getComputedStyle(document.body).color")
    )
    page.goto(site.link)
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()


def test_markup_stays_text_on_every_page_and_fits_a_phone(here, site, page, tmp_path):
    token = made_up_token()
    red = f"import pytest\n\n\n@pytest.mark.parametrize('x', [{MARKUP!r}, {token[::-1]!r}[::-1]])\n"
    red += "def test_red(x):\n    raise ValueError(x)  # \u202e\n"
    files = {f"{MARKUP}.html": f"<script>{MARKUP}", "test_red.py": red}
    here.agent(writes(files) + says(f"{MARKUP}\n{DONE.replace('Rounds up.', MARKUP)}"))
    job = here.json("run", MARKUP, "--test", PYTEST, exits=1)["id"]
    open_gate(MARKUP)
    with writing(find_home()) as tx:
        odd = spec_for(MARKUP, agent=MARKUP, model=MARKUP, root=f"/{MARKUP}")
        other = store_job(tx, odd, "review", reasons=[Reason("odd", MARKUP, MARKUP, 1)])
        watches.register(tx, MARKUP, MARKUP)
        watches.update(tx, MARKUP, error=MARKUP, polled_at=tx.now - 9000)
        outbox.add(tx, "key", MARKUP, MARKUP, MARKUP)
        tx.change("UPDATE messages SET state = 'parked', error = :text", text=MARKUP)
        assert token not in (stored := str(tx.rows("SELECT * FROM evidence")))
        assert "test_red[[secret]]" in stored
    (file := tmp_path / "job.html").write_text(here.signoff("show", job, "--html").stdout)
    paths = ["/", "/jobs", f"/jobs?q={MARKUP}", f"/jobs/{other}", f"/jobs/{MARKUP}", "/goals"]
    paths += [
        "/goals/export",
        "/agents",
        "/outbox",
        *(f"/jobs/{job}{p}" for p in ("/log", "/diff")),
    ]
    page.set_viewport_size({"width": 360, "height": 700})
    for url in [*(site.root + path for path in paths), f"{site.root}/jobs/{job}", file.as_uri()]:
        page.goto(url)
        assert MARKUP in page.inner_text("main"), url
        assert page.locator("img, body script, [onerror]").count() == 0, url
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
        if url.endswith("/outbox"):
            assert page.inner_text("#watchers").count(MARKUP) == 3
            assert "last poll 2h ago" in page.inner_text("#watchers")
    assert page.locator(".file h3").all_inner_texts() == [f"{MARKUP}.html", "test_red.py"]
    assert "# \\u202e" in page.inner_text("#diff")
    assert "false claim" in page.text_content("#claim")
    assert page.locator("script, link, form, [src], a:not([href^='#'])").count() == 0


def test_the_guard_lets_only_its_own_pages_change_anything(here, site):
    gate, port = open_gate(), urlsplit(site.link).port
    for path in ("/", "/?token=wrong", "/jobs", "/static/style.css", "/%C3%A9/", "/act"):
        assert site.http.get(site.origin + path).status_code == 403
    for host, status in [("site.invalid", 403), ("localhost.invalid", 403), ("localhost", 200)]:
        assert site.get(headers={"Host": f"{host}:{port}"}).status_code == status
    for origin in ("http://site.invalid", "null", "http://127.0.0.1"):
        assert site.act("approve", gate, {"Origin": origin}).status_code == 403
    assert site.act("approve", gate, csrf="").status_code == 403
    assert site.act("approve", gate, text="x" * 2**20).status_code == 413
    assert site.act("explode", gate).status_code == 400
    assert site.get(f"/act?action=approve&id={gate}").status_code == 405
    assert gates() == [("open", None)]
    assert "default-src 'none'" in site.get().headers["content-security-policy"]
    refused = site.act("resume", "absent", text="My long message")
    assert "There is no job" in refused.text and "My long message" in refused.text
    done = site.act("approve", gate, back="//site.invalid")
    assert done.headers["location"].startswith(urlsplit(site.root).path)


def test_failed_todos_and_parked_messages_are_retried_or_dropped(home, here, site):
    assert all(site.get(path).is_success for path in ("/jobs", "/goals", "/agents", "/outbox"))
    open_gate()
    with writing(home) as tx:
        for todo in (todos.find(tx, "t1"), todos.add(tx, "export", "Another")):
            todos.move(tx, todo, "failed")
            outbox.add(tx, todo.id, "hook", "News")
        tx.change("UPDATE messages SET state = 'parked'")
        job = store_job(tx, spec_for(), "review")
    paths = ("/", "/jobs?q=fix&before=x", f"/jobs/{job}", "/goals?all", "/goals/export", "/outbox")
    assert all(site.get(path).is_success for path in paths)
    for action, subject in [("retry", "t1"), ("drop", "t2"), ("discard", "m1"), ("resend", "m2")]:
        assert f'name="id" value="{subject}"' in site.get().text
        assert site.act(action, subject).status_code == 303
    assert [todo["state"] for todo in cli("goal", "show", "export")["todos"]] == ["open", "dropped"]
    assert [(each["id"], each["state"]) for each in cli("outbox", "list")] == [("m2", "pending")]


def test_readings_batches_and_a_goals_spend_are_shown(home, here, site):
    open_gate()
    found = Finding("It rounds down.", [Citation("pager.py", 2, 2, "return 1 < 2")])
    parts = {"subtasks": [BatchJob(task="A subtask")], "worker": "far-away", "findings": [found]}
    parts["members"] = [Member("abc", "A member", "codex", "proven", None)]
    with writing(home) as tx:
        job = store_job(tx, spec_for(goal="export"), "review", **parts)
        stored_gates.open_gate(tx, "export", "May this land?", kind="review", job=job)
        for number, usd in enumerate([2.5, None, 2.5]):
            spent = {"agent": "codex", "usd": usd, "hours": 1, "held": 0, "at": tx.now + number}
            tx.insert("charges", job=job, round=number, scope="goal:export", **spent)
    text = site.get(f"/jobs/{job}").text
    for shown in ("A subtask", "A member", "far-away", "return 1 &lt; 2", 'value="approve-work"'):
        assert shown in text
    assert "H10.0V74.0H290.0V54.0H300" in site.get("/goals/export").text  # half of $10 is at 54


def test_work_that_has_landed_asks_for_no_review(home, site):
    with writing(home) as tx:
        waiting, landed = (store_job(tx, spec_for(), "review", landed=c) for c in (None, "0" * 40))
    assert "needs your review" in site.get(f"/jobs/{waiting}").text
    assert "needs your review" not in site.get(f"/jobs/{landed}").text


def test_lines_keep_their_numbers_wherever_a_page_starts(here):
    edited = (here.root / "pager.py").read_text().replace("\n", "\n# one\n# two\n", 1).rstrip()
    job = here.check({"pager.py": edited, "z.txt": "last\n"}, test="true")["id"]
    whole = diff_page(find_home(), job).lines
    assert {"same", "add", "del"} <= {line.kind for line in whole}
    for number, line in enumerate(whole):
        assert diff_page(find_home(), job, line.index).lines == whole[number:]


def test_the_diff_marks_each_status_in_words_on_any_page(here, site):
    rows = [f"row {number}\n" for number in range(1, 601)]
    here.commit({"a.txt": "".join(rows), "b.txt": "".join(rows)})
    edited = "".join(rows[:20] + [f"new {row}" for row in rows[20:]])
    job, home = here.check({"a.txt": edited, "b.txt": edited}, test="true")["id"], find_home()
    # Line 19 is only context, and line 2 is above all that the diff shows.
    lines = [FileLines("b.txt", held=[21], run=[19], unrun=[2], untried=[600])]
    with writing(home) as tx:
        result = encode(replace(result_of(jobs.rounds(tx, job)[-1]), lines=lines))
        tx.change("UPDATE rounds SET result = :result", result=result)

    def marks(html):
        return re.findall(r'<td>(\d+)</td><td><b class="mark \w+">(\w+)<', html)

    expected = [("2", "unrun"), ("19", "run"), ("21", "held"), ("600", "untried")]
    assert marks(page_of(home, job)) == expected
    pages = [site.get(f"/jobs/{job}/diff?start={start}").text for start in range(0, 2400, 400)]
    assert [mark for page in pages for mark in marks(page)] == expected
    assert "diff?path=b.txt&amp;line=19" in pages[0]


def test_pages_of_a_diff_and_a_log_add_up_to_the_whole(here, site):
    rows = [f"++ row {number}" for number in range(1, 1001)]
    files = {"a b/é.txt": "\n".join(rows), "long.txt": "x" * 10**5 + "\nend\n", "pager.py": None}
    job, home = here.check(files, test="true")["id"], find_home()
    lines, place = [], 0
    while place is not None:
        part = diff_page(home, job, place)
        lines, place = lines + part.lines, part.later
        assert len(part.lines) <= 400
    added = [(each.path, each.new, each.text) for each in lines if each.kind == "add"]
    assert added[:-2] == [("a b/é.txt", number, row) for number, row in enumerate(rows, 1)]
    assert "cut short" in added[-2][2] and added[-1] == ("long.txt", 2, "end")
    assert [each.old for each in lines if each.kind == "del"] == [1, 2]
    found = site.get(f"/jobs/{job}/diff", params={"path": "a b/é.txt", "line": 900}).text
    assert "row 900<" in found and "row 800<" not in found

    (find_home().job(job) / "log").write_text(log := "".join(f"é {row}\n" for row in rows))
    parts = [log_page(home, job, 0, 999)]
    while parts[-1].later:
        parts.append(log_page(home, job, parts[-1].later, 999))
    assert "".join(part.text for part in parts) == log and len(parts) > 10
    assert log.endswith("\n" + log_page(home, job, None, 999).text)
    assert site.get(f"/jobs/{job}/log?start={10**16}").is_success
