"""Where the dashboard and the export draw findings, and which lines they show."""

import difflib
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from signoff.app.session import writing
from signoff.config.home import find_home
from signoff.proof.verdict import Reason
from signoff.store import merges
from signoff.web.export import page_of
from signoff.web.patch import Patch
from support.browsing import PHONE, look
from support.nights import amend
from support.projects import BUGGY, FIXED, HONEST, WITNESS, eventually, made_up_token, writes
from support.stores import cli, words

TWINS = """class TestGone:
    def test_size(self):
        assert len("gone") == 4


class TestKept:
    def test_size(self):
        assert len("kept!") == 5
"""
ROWS = "".join(f"row {number}\n" for number in range(1, 101))


def under(page, code):
    """The row of the diff that a finding is drawn under."""
    row = page.locator("#diff tr.finding", has_text=code).locator("xpath=preceding-sibling::tr[1]")
    return tuple(row.get_attribute(f"data-{name}") for name in ("path", "side", "line"))


def test_a_removed_test_is_drawn_on_its_own_lines(project, site, page, monkeypatch):
    project.commit({"test_twins.py": TWINS})
    job = project.check(HONEST | {"test_twins.py": TWINS[TWINS.index("class TestKept") :]})
    [removed] = job["reasons"]
    assert (removed["code"], removed["line"], removed["side"]) == ("test-removed", 2, "old")
    monkeypatch.chdir(project.root)
    assert "(line 2 on the base)" in words("show", job["id"])
    page.set_viewport_size(PHONE)
    page.goto(f"{site.root}/jobs/{job['id']}")
    assert under(page, "test-removed") == ("test_twins.py", "old", "2")
    expect(page.locator(".excerpt .target.del")).to_contain_text("def test_size")
    look(page, "removed-test")
    page.get_by_role("link", name="test_twins.py:2 on the base").click()
    expect(page.locator(".target.del")).to_be_in_viewport()


@pytest.mark.slow
def test_the_link_to_a_failing_test_opens_that_test(project, site, page):
    job = project.check({"a.txt": ROWS, "pager.py": BUGGY.replace("//", "%")})["id"]
    page.set_viewport_size(PHONE)
    page.goto(f"{site.root}/jobs/{job}")
    page.get_by_role("link", name="test_pager.py:4").click()
    assert page.locator(".file h3").all_inner_texts() == ["test_pager.py"]
    expect(page.locator(".target")).to_contain_text("def test_full")
    expect(page.locator(".target + .finding")).to_be_in_viewport()
    look(page, "failing-test")


def test_every_finding_is_drawn_once_wherever_it_is(project, site, page):
    project.commit({"a.txt": ROWS, "same.txt": ROWS})
    edited = ROWS.replace("row 50\n", "one\ntwo\nthree\n")
    job = project.check({"a.txt": edited}, test="true")["id"]
    places = {
        "above": ("a.txt", "new", 1),
        "just-above": ("a.txt", "new", 46),
        "inside": ("a.txt", "new", 51),
        "below": ("a.txt", "new", 102),
        "by-old-number": ("a.txt", "old", 80),
        "elsewhere": ("same.txt", "new", 70),
    }
    reasons = [Reason(f"[{k}]", "Odd.", path, n, side) for k, (path, side, n) in places.items()]
    reasons += [Reason("[past-end]", "Odd.", "a.txt", 900), Reason("[no-file]", "Odd.", "b.txt")]
    reasons.append(Reason("[too]", "Odd.", "a.txt", 102))
    amend(job, reasons=reasons, notes=[])
    page.goto(f"{site.root}/jobs/{job}")
    assert page.locator("#diff .finding").count() == len(reasons)
    places["by-old-number"] = ("a.txt", "new", 82)
    for code, (path, side, line) in places.items():
        assert under(page, f"[{code}]") == (path, side, str(line))
    expect(page.locator("#diff [data-path='a.txt'][data-line='82']")).to_contain_text("row 80")
    expect(page.locator("#diff tr:first-child.finding")).to_contain_text(["past-end", "no-file"])
    assert page.locator(".excerpt").count() == len(places)  # two on one line share their lines
    look(page, "findings")
    assert "is not in this diff" in site.get(f"/jobs/{job}/diff?path=absent.txt").text


@settings(max_examples=60)
@given(
    st.lists(st.integers(0, 59), max_size=4),
    st.lists(st.integers(0, 59), max_size=4),
    st.lists(st.tuples(st.sampled_from(["old", "new"]), st.integers(1, 55)), max_size=5),
)
def test_quoted_lines_keep_their_numbers_and_their_order(removed, added, places):
    old = [b"%d" % number for number in range(60)]
    new = [line for number, line in enumerate(old) if number not in removed]
    for number in added:
        new.insert(number, b"new")
    rows = difflib.diff_bytes(difflib.unified_diff, old, new, b"f", b"f", lineterm=b"")
    patch = Patch(BytesIO(b"\n".join([b"diff --git a/f b/f", *rows, b""])))
    for side, line in places:
        if not patch.shows("f", side, line):
            patch.quote("f", side, line, new)
    lines = list(patch.rows(range(len(patch))))
    for side, source in (("old", old), ("new", new)):
        shown = [(getattr(each, side), each.text.encode()) for each in lines if getattr(each, side)]
        assert shown == [(number, source[number - 1]) for number in sorted(dict(shown))]
    assert all(getattr(lines[patch.find("f", side, line)], side) == line for side, line in places)


@pytest.mark.slow
def test_an_export_has_room_for_every_file_and_quotes_no_secret(project, page, tmp_path):
    token = made_up_token()
    project.commit({"keys.txt": f"first\n{token}\n"})
    long = "".join(f"entry {number}\n" for number in range(1, 6001))
    files = {"a/package-lock.json": long, "data.txt": long, "pager.py": FIXED}
    job = project.check(files, test="true")["id"]
    amend(
        job, reasons=[Reason("deep", "Odd.", "data.txt", 5900), Reason("k", "Odd.", "keys.txt", 1)]
    )
    (file := tmp_path / "job.html").write_text(page_of(find_home(), job))
    assert token not in file.read_text()
    page.set_viewport_size(PHONE)
    page.goto(file.as_uri(), timeout=120_000)  # 5,000 rows
    names = ["data.txt", "pager.py", "keys.txt", "a/package-lock.json"]
    assert page.locator("#diff h3").all_inner_texts() == names
    assert page.locator("#diff [data-path='pager.py']").count() == 3
    assert page.locator("#diff [data-path='a/package-lock.json']").count() == 18
    assert under(page, "deep") == ("data.txt", "new", "5900")
    expect(page.locator(".gap").last).to_have_text("5,982 lines are left out here.")
    expect(page.locator("#diff")).to_contain_text(f"signoff diff {job}")


@pytest.mark.slow
def test_a_cleaned_job_keeps_its_tabs_and_names_its_files(project, site, page, monkeypatch):
    job = project.check({"pager.py": FIXED}, test="true")["id"]
    monkeypatch.chdir(project.root)
    cli("clean", job, "--force")
    page.set_viewport_size(PHONE)
    assert page.goto(f"{site.root}/jobs/{job}/diff").ok
    expect(page.locator(".tabs [aria-current]")).to_have_text("Diff")
    expect(page.locator("#diff")).to_contain_text("was cleaned")
    expect(page.locator("#diff")).to_contain_text("pager.py")
    look(page, "cleaned")
    assert site.get(f"/jobs/{job}/log").is_success
    with writing(find_home()) as tx:
        merges.record(tx, job, "refs/heads/main", "c" * 40)
    page.reload()
    expect(page.locator("#diff")).to_contain_text("The work was merged into main")


@pytest.mark.slow
def test_evidence_outlasts_a_resume_and_a_cancel(project, site, page, monkeypatch):
    spare = writes(HONEST | {"pager.py": f"{FIXED}\n\ndef spare(n):\n    return n + 1\n"})
    job = project.run(writes({"pager.py": BUGGY.replace("//", "%")}))["id"]
    monkeypatch.chdir(project.root)
    project.agent(spare)
    cli("resume", job, exits=None)
    project.agent("sed -i '1i # started' pager.py; echo Edited >&2; sleep 600")
    project.json("resume", job, "--detach")
    try:
        eventually(lambda: "Edited" in project.log({"id": job}))
    finally:
        cli("cancel", job, exits=None)
    page.set_viewport_size(PHONE)
    page.goto(f"{site.root}/jobs/{job}")
    earlier = page.locator("#earlier")
    expect(earlier).to_contain_text("round 2 ended in review")
    expect(earlier.locator(".excerpt .target").first).to_contain_text("def spare")
    expect(earlier.locator("#tests2")).to_contain_text(f"{WITNESS} witness")
    expect(page.locator("#rounds tr", has_text="false claim")).to_contain_text("1. first")
    look(page, "earlier")
    earlier.get_by_role("link", name="pager.py:5").first.click()
    expect(page.locator(".target")).to_contain_text("def spare")
    expect(page.locator("#diff")).not_to_contain_text("# started")
    look(page, "earlier-diff")
    assert site.get(f"/jobs/{job}/diff?round=9").status_code == 404
    assert "round 2 ended in review" in page_of(find_home(), job)
    assert "first (rejected, a false claim)" in words("show", job)
    [card] = cli("stats")
    assert (card["jobs"], card["rounds"], card["false_claims"]) == (1, 2, 1)
