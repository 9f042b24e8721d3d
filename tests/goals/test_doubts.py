"""Which doubts about merged work count as accepted."""

import pytest

from signoff.jobs.doubts import beyond_steps, new_doubts
from signoff.jobs.record import Result, encode
from signoff.jobs.spec import Spec
from signoff.proof.verdict import Reason
from signoff.store import jobs

UNRUN = Reason("unrun-lines", "Line 3 is not run.", "shop.py", 3)
MOVED = Reason("unrun-lines", "Line 9 is not run.", "shop.py", 9)
UNTESTED = Result(reasons=[Reason("no-witness", "None.")], changed_files=["shop.py"], landed="c")


def spec(**fields):
    places = dict.fromkeys(("repo_id", "root", "git_dir", "base", "head", "sandbox"), "x")
    return Spec(mode="implement", checks={}, lands="proven", **places, **fields)


@pytest.fixture
def beyond(store):
    """`beyond(reasons, *steps)`, where each step is a result, or a list of an update's reasons."""

    def find(reasons, *steps, **options):
        with store.transaction() as tx:
            ids = [f"job{len(jobs.unfinished(tx))}-{number}" for number in range(len(steps))]
            for job, step in zip(ids, steps, strict=True):
                is_update = isinstance(step, list)
                stored = spec(checks_tip="tip") if is_update else spec()
                lease = jobs.add(tx, job, "x", "implement", encode(stored))
                result = Result(reasons=step, landed="c") if is_update else step
                jobs.save_result(tx, lease, encode(result))
            return beyond_steps(tx, spec(steps=tuple(ids)), reasons, **options)

    return find


def test_an_approval_covers_the_same_doubt_on_another_line_and_no_further_one():
    approved = [Result(reasons=[UNRUN])]
    elsewhere = Reason("unrun-lines", "Line 3 is not run.", "cart.py", 3)
    assert new_doubts([MOVED], approved) == []
    assert new_doubts([UNRUN, MOVED, elsewhere], approved) == [MOVED, elsewhere]


def test_updates_do_not_add_to_what_was_accepted(beyond):
    step = Result(reasons=[UNRUN], landed="c")
    assert beyond([UNRUN, MOVED], step, [UNRUN], [UNRUN]) == [MOVED]
    assert beyond([UNRUN, MOVED], step, [UNRUN], step) == []


def test_what_an_updates_agent_did_is_never_accepted_already(beyond):
    for code in ("lost-in-merge", "work-left"):
        doubt = Reason(code, "Something.")
        assert beyond([doubt], [doubt]) == [doubt]
    assert beyond([UNRUN], UNTESTED) == []
    assert beyond([UNRUN], UNTESTED, was_edited=True) == [UNRUN]
