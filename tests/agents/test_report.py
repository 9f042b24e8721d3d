import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.report import FORMAT, Report, parse_report

PLAIN = "STATUS: done\nTESTS: not_run\nNOT_DONE: none\nNOTE: Fixed a_b."


def test_the_exact_format_is_strict():
    assert parse_report(f"I did it.\n\n{PLAIN}\n") == Report(
        "done", "not_run", None, "Fixed a_b.", True
    )


@pytest.mark.parametrize(
    "text",
    [
        f"```text\n{PLAIN}\n```\nAnything else?",
        "**STATUS:** done\n**TESTS:** not run\n**NOT\\_DONE:** None.\n**NOTE:** Fixed a_b.",
        "- **Status**: Done ✅\r\n- Tests: `not_run`\r\n- Not done: n/a\r\n- Note: Fixed a_b.",
        "> 1. status = completed\n> 2. tests = not-run\n> 3. notes = Fixed a_b.",
        f"STATUS: blocked\nNOT_DONE: all\nThen it worked.\n{PLAIN}\nBye",
    ],
)
def test_dressed_up_reports_read_the_same(text):
    assert parse_report(text) == Report("done", "not_run", None, "Fixed a_b.", False)


@pytest.mark.parametrize("text", ["", "All done!", FORMAT, "STATUS: banana"])
def test_text_that_claims_nothing_is_no_report(text):
    assert parse_report(text) is None


@given(
    st.text(), st.sampled_from(["done", "partial", "blocked"]), st.sampled_from(["pass", "fail"])
)
def test_nothing_before_a_report_changes_it(noise, status, tests):
    text = f"{noise}\nSTATUS: {status}\nTESTS: {tests}\nNOT_DONE: docs\nNOTE: ok"
    assert parse_report(text) == Report(status, tests, "docs", "ok", True)
