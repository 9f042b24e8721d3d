"""Which boxes in a ticket are its criteria."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.channels.checklists import criteria_in, without_ticks

BOTH = ["None is skipped", "Prices add up"]


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] None is skipped\n- [x] Prices add up",
        "\ufeff* [X] None is skipped  \r\n* [ ]\tPrices add up\r\n",
        "Done when:\r1. [ ] None is skipped\r2) [ ] Prices add up",
        "+ [] None is skipped\n\n+ [ x]\u00a0Prices add up\n- [ ]\n- [ ] <!-- more? -->",
        "- Basket\n    - [ ] None is skipped\n\t\t- [ ] Prices\n  add up\n- [x](a-link) and more",
        "- [ ] None is skipped <!-- hm -->\n  - a remark\n- [ ] ~~Round~~\n- [ ] Prices add up",
        "```\n- [ ] No\n```\n- [ ] None is skipped\n  ~~~\n  - [ ] No\n  ~~~\n- [ ] Prices add up",
        "<!--\n- [ ] No\n\n- [ ] No\n-->\n- [ ] None is skipped\n- [ ] Prices add up\n<!--",
        "> - [ ] No\n\n    - [ ] No\n\n[ ] No\n- [ ] None is skipped\n- [ ] Prices add up",
        "<details>\n\n- [ ] None is skipped\n- [ ] Prices add up\n- [x] Prices add up\n</details>",
        "### Code of Conduct\n- [x] Agreed\n### Wanted\n- [ ] None is skipped\n- [ ] Prices add up",
        "**Affected OS**\n- [x] Linux\n\nTo do:\n- [ ] None is skipped\n- [ ] Prices add up",
    ],
)
def test_lists_as_people_write_them(text):
    assert criteria_in([text]) == BOTH


def test_an_open_fence_in_one_comment_hides_nothing_in_the_next():
    assert criteria_in(["- [ ] None is skipped\n```", "- [ ] Prices add up"]) == BOTH


@pytest.mark.parametrize(
    "item",
    [
        "I have searched the existing issues",
        "I\u2019ve read the [guide](https://example.invalid)",
        "I agree to follow this project's rules",
        "**I checked** that this happens on main",
        "I have not found a similar report",
        "I am using the latest version",
        "Yes, I'm willing to open a PR",
        "I would like to work on this",
        "Check that there isn't already an issue for this",
        "This is not a duplicate",
        "Read the [docs](https://example.invalid).",
        "I can confirm that this is no question",
        "Feature request",
        "Did you try a clean install?",
    ],
)
def test_a_reporter_s_declaration_is_no_criterion_unless_its_heading_says_so(item):
    assert criteria_in([f"- [x] {item}"]) == []
    assert criteria_in([f"## Acceptance criteria\n- [x] {item}"]) == [item]


@pytest.mark.parametrize(
    "item",
    [
        "I can log in with my email",
        "I can confirm an order",
        "Read the prices from a file",
        "I am sent to the basket",
        "I need a total of 0 for no prices",
        "I have a button to export",
        "We will return 404 for an unknown id",
        "Search skips duplicate rows",
        "`<!-- note -->` is kept in the output",
    ],
)
def test_a_demand_that_looks_like_one_is_kept(item):
    assert criteria_in([f"## Platform\n- [ ] {item}"]) == [item]


@given(st.lists(st.tuples(st.sampled_from(["-", "*", "1."]), st.sampled_from(" xX")), min_size=1))
def test_ticks_and_line_ends_change_neither_the_criteria_nor_the_plain_text(items):
    ticked = "".join(f"{mark} [{tick}] Rule {n}\r\n" for n, (mark, tick) in enumerate(items))
    blank = "\n".join(f"{mark} [ ] Rule {n}" for n, (mark, _) in enumerate(items))
    assert without_ticks(ticked) == blank
    assert criteria_in([ticked]) == [f"Rule {n}" for n in range(len(items))]
