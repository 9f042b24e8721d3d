from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from signoff.proof.verdict import Evidence, Reason, decide

reasons = st.lists(st.just(Reason("some-code", "Something.")), max_size=1)
evidence = st.builds(
    Evidence,
    **dict.fromkeys(["scanned", "checked", "test_by_test", "needs_witness"], st.booleans()),
    **dict.fromkeys(
        ["secrets", "unfinished", "failures", "blocks", "objections", "notes"], reasons
    ),
    witnesses=st.lists(st.just("test_a"), max_size=1),
)
WHOLE = Evidence(scanned=True, checked=True, test_by_test=True, witnesses=["test_a"])
ONE = [Reason("some-code", "Something.")]


def test_the_first_match_wins():
    ladder = [
        ("objections", "review"),
        ("blocks", "rejected"),
        ("failures", "rejected"),
        ("unfinished", "incomplete"),
        ("secrets", "rejected"),
    ]
    known = WHOLE
    assert decide(known) == ("proven", [])
    for field, verdict in ladder:
        known = replace(known, **{field: ONE})
        assert decide(known)[0] == verdict


def test_missing_evidence_never_reads_as_a_pass():
    assert decide(Evidence())[0] == "review"
    for gap in ({"scanned": False}, {"checked": False}, {"test_by_test": False}, {"witnesses": []}):
        assert decide(replace(WHOLE, **gap))[0] == "review"


@given(evidence)
def test_only_proven_has_no_reason_and_notes_move_nothing(known):
    verdict, why = decide(known)
    assert (verdict == "proven") == (why == [])
    assert decide(replace(known, notes=ONE)) == (verdict, why)
