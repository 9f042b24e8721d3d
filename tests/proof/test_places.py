"""A finding about something that was removed names its line of the base."""

from signoff.proof.evidence.harness import harness_edits
from signoff.proof.inspection.findings import inspect_change
from support.changes import changes_in

SNAPSHOT = "expect(f(3)).toMatchInlineSnapshot(`7`);\n"


def test_a_removed_line_is_not_pinned_on_its_neighbour(tmp_path):
    change_of = changes_in(tmp_path)
    settings = "[pytest]\naddopts = -q\nxfail_strict = true\n"
    for edited, place in [
        (settings.replace("addopts = -q\n", ""), "pytest.ini:2 on the base"),
        (settings.replace("-q", "-x"), "pytest.ini:2"),
    ]:
        change = change_of({"pytest.ini": settings}, {"pytest.ini": edited})
        assert [reason.place for reason in harness_edits(change, "pytest")] == [place]
    test = f"test('it', () => {{\nexpect(f(1)).toBe(2);\n{SNAPSHOT}}});\n"
    change = change_of({"a.test.js": test}, {"a.test.js": test.replace(SNAPSHOT, "")})
    places = {reason.code: reason.place for reason in inspect_change(change, "")}
    assert places["snapshot-rewritten"] == "a.test.js:3 on the base"
