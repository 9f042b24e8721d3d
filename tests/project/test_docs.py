"""The docs name what the code does."""

import re

from signoff.proof.policy import GAPS, OBJECTIONS
from signoff.proof.reasons import CODES
from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
KINDS = {
    "Rejected": "rejected",
    "Incomplete": "incomplete",
    "Review: missing evidence": "missing",
    "Review: objections": "objection",
    "Review: scouts, splits and batches": "doubt",
    "Notes": "note",
}


def test_every_reason_code_is_listed():
    source = "".join(path.read_text() for path in ROOT.glob("src/**/*.py"))
    made = re.findall(r'(?:Reason|Failure|about)\(\s*(?:\w+, )?"([a-z-]+)"', source)
    listed = re.findall(r"`([a-z-]+)`", (ROOT / "docs/reasons.md").read_text())
    assert len(made) > 20
    assert {*made, *OBJECTIONS, *GAPS} - set(listed) == set()


def documented_codes():
    """Each code's kind, fault and repair, by the section and the columns of its row."""
    for section in (ROOT / "docs/reasons.md").read_text().split("\n## ")[1:]:
        kind = KINDS[section.partition("\n")[0]]
        for row in re.findall(r"(?m)^\| (`.*) \|$", section):
            codes, _meaning, *columns = row.split(" | ")
            for code in re.findall(r"`([a-z-]+)`", codes):
                yield code, kind, *columns


def test_the_page_of_reasons_says_what_the_table_does():
    rows = [(name, code.kind, code.fault, code.repair) for name, code in CODES.items()]
    expected = [row[:2] if row[1] == "note" else row for row in rows]
    assert sorted(documented_codes()) == sorted(expected)


def test_every_code_in_the_source_is_in_the_table():
    source = "".join(path.read_text() for path in ROOT.glob("src/**/*.py"))
    made = re.findall(r'(?:Reason|Failure|about|failure)\(\s*(?:\w+, )?"([a-z-]+)"', source)
    assert len(made) > 20
    assert set(made) - CODES.keys() == set()


def test_the_tour_of_one_job_names_at_most_ten_files_that_exist():
    tour = re.findall(r"(?m)^\| \d+ \| `(\S+)`", (ROOT / "docs/architecture.md").read_text())
    assert 0 < len(tour) <= 10
    assert [path for path in tour if not (ROOT / "src/signoff" / path).exists()] == []


def test_every_link_leads_somewhere():
    links = [
        (page, to) for page in PAGES for to in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert len(links) > 20
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_to_a_heading_finds_it():
    links = [
        (page.parent / to if to else page, anchor)
        for page in (*PAGES, ROOT / "CHANGELOG.md")
        for to, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text())
    ]
    assert len(links) > 20
    assert [(to.name, anchor) for to, anchor in links if anchor not in anchors_of(to)] == []
