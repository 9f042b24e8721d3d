"""The docs name what the code does."""

import re

from signoff.proof.policy import GAPS, OBJECTIONS
from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_reason_code_is_listed():
    source = "".join(path.read_text() for path in ROOT.glob("src/**/*.py"))
    made = re.findall(r'(?:Reason|Failure|about)\(\s*(?:\w+, )?"([a-z-]+)"', source)
    listed = re.findall(r"`([a-z-]+)`", (ROOT / "docs/reasons.md").read_text())
    assert len(made) > 20
    assert {*made, *OBJECTIONS, *GAPS} - set(listed) == set()


def test_every_link_leads_somewhere():
    links = [
        (page, to) for page in PAGES for to in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert len(links) > 20
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
