"""The examiner: it writes an exam from the task alone, and may withdraw tests that then fail."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from msgspec.structs import replace

from signoff.admission.capacity import EXAM_HOLDS, take_second_slot
from signoff.agents.assessors import WITHDRAWING
from signoff.agents.brief import guide_in
from signoff.agents.report import claims_in, parse_report, withdrawals_in
from signoff.errors import SignoffError
from signoff.files import remove
from signoff.git.checkout import Checkout
from signoff.git.shelf import Shelf
from signoff.git.snapshot import ignore_rules
from signoff.git.tree import Tree
from signoff.jobs.asked import exam_id, load_exam, messages_in, save_exam
from signoff.jobs.recovery import recover_all
from signoff.proof.asked.criteria import tests_named
from signoff.proof.asked.inquiry import Inquiry
from signoff.proof.asked.keeping import exam_from
from signoff.proof.asked.records import laid_over
from signoff.proof.change.files import load_change
from signoff.runner.assessor import FATAL, AssessorAssignment, why_unfinished
from signoff.runner.purse import EXAMINERS_SHARE
from signoff.runner.round import Round
from signoff.store import jobs

POLL_SECONDS = 0.2
LISTED_TESTS = 50


@contextmanager
def examining(round_: Round) -> Iterator[None]:
    """Have the exam written while the block runs, if the job still needs one.

    If the examiner must wait for the author's slot, it goes first. If another attempt at the task
    is writing the exam, this waits for it at the end, and takes over if that one fails.
    """
    examiner = round_.spec.examiner
    if not examiner or _is_written(round_):
        yield
        return
    if not _take_turn(round_):
        yield
        write_exam(round_)
    elif _has_room_beside_author(round_):
        with _in_background(round_, _assignment(round_)):
            yield
    else:
        _write(round_, _assignment(round_))
        round_.author.time_left = round_.seconds_allowed()
        yield


def write_exam(round_: Round) -> None:
    """Have the exam written now, or wait for the attempt that is writing it."""
    while round_.spec.examiner and not _is_written(round_):
        if _take_turn(round_):
            _write(round_, _assignment(round_))
            return
        recover_all(round_.home, round_.store)
        time.sleep(POLL_SECONDS)


def reconsider(round_: Round, inquiry: Inquiry) -> None:
    """Tell the examiner which of its tests fail, and no more. It is asked once about each."""
    exam, examiner = inquiry.asked.exam, round_.spec.examiner
    if not (exam and examiner and round_.has_own_assessors):
        return
    doubted = [test for test in inquiry.failed if test.id not in exam.upheld][:LISTED_TESTS]
    if not doubted:
        return
    assignment = AssessorAssignment(round_, "examiner", examiner, only_reads=False)
    prompt = assignment.commission().for_withdrawal([test.id for test in doubted])
    # The exam's own base, since a later one may hold some of the work.
    if exam.base != round_.spec.base:
        round_.vault.import_commit(round_.spec.repo, exam.base)
    tree = laid_over(round_.vault, round_.vault.tree(exam.base), exam.files)
    with round_.borrowed_checkout(tree) as checkout:
        reply = assignment.carry_out(checkout, prompt, WITHDRAWING)
    if why_unfinished("examiner", reply):
        return
    said = round_.recorder.redactor.redact(reply.text)
    report = parse_report(said)
    note = report.note if report and report.note else ""
    named = (test for line in withdrawals_in(said) for test in tests_named(line, doubted))
    withdrawn = {test.id: note for test in named}
    inquiry.withdrawn |= withdrawn
    stored_as = _exam_id(round_)
    with round_.store.transaction() as tx:
        latest = load_exam(tx, stored_as) or exam  # another attempt may have asked too
        upheld = [*latest.upheld, *(test.id for test in doubted if test.id not in withdrawn)]
        latest = replace(latest, withdrawn=latest.withdrawn | withdrawn, upheld=upheld)
        save_exam(tx, stored_as, latest)


def _assignment(round_: Round) -> AssessorAssignment:
    assert round_.spec.examiner
    assignment = AssessorAssignment(round_, "examiner", round_.spec.examiner, only_reads=False)
    if round_.spec.agent and assignment.max_usd is not None:
        shared = round_.purse.for_author(round_.author_config)
        if shared is not None:
            assignment.max_usd = min(assignment.max_usd, shared * EXAMINERS_SHARE)
    return assignment


@contextmanager
def _in_background(round_: Round, assignment: AssessorAssignment) -> Iterator[None]:
    round_.environment.prepare()  # here, so that the two threads do not both do it
    round_.purse.reserved = assignment.max_usd or 0
    round_.works_in_pair = True
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(_write, round_, assignment)
        try:
            yield
            round_.works_in_pair = False
            if not writing.done():
                round_.recorder.announce("work", "Waiting for the examiner")
            writing.result()
        except BaseException:
            round_.is_closing = True  # the examiner stops, and its files stay for the next round
            raise


def _write(round_: Round, assignment: AssessorAssignment) -> None:
    """Run the examiner and store its exam. The caller must have the turn, which this gives up."""
    try:
        round_.why_no_exam = _run_examiner(round_, assignment)
    except SignoffError as error:
        if error.code in FATAL:
            raise
        round_.why_no_exam = f"The examiner's tests could not be kept. {error.message}"
    finally:
        round_.purse.reserved = 0
    with round_.handing_over, round_.store.transaction() as tx:
        round_.works_in_pair = False
        if jobs.is_held(tx, round_.recorder.lease):
            jobs.release_holds(tx, round_.recorder.lease.job, EXAM_HOLDS)


def _run_examiner(round_: Round, assignment: AssessorAssignment) -> str | None:
    """Return None once the exam is stored, or else the reason why there is none."""
    spec = round_.spec
    stored_as = _exam_id(round_)
    checkout = _examiners_checkout(round_, stored_as)
    commission = assignment.commission()
    prompt = commission.for_exam(guide_in(Tree(round_.vault, spec.base).text))
    reply = assignment.carry_out(checkout, prompt, commission.exam_lines)
    problem = why_unfinished("examiner", reply)
    if problem:
        return problem
    written = checkout.snapshot(ignore_rules(spec.repo, round_.environment.dependencies))
    change = load_change(round_.vault, spec.base, written, spec.checks.values())
    exam = exam_from(change, spec.base, claims_in(reply.text))
    if not (exam.files or exam.claims):  # not stored, so that `resume` has it try again
        return "The examiner wrote no test."
    with round_.store.transaction() as tx:
        if jobs.is_held(tx, round_.recorder.lease):
            save_exam(tx, stored_as, exam)
    checkout.release()
    return None


def _examiners_checkout(round_: Round, stored_as: str) -> Checkout:
    """A checkout of the base. One that a killed examiner left for this exam is used as it is."""
    drafts = round_.folder.exam_drafts
    checkout = Checkout(round_.vault, drafts / f"{stored_as}-{round_.spec.base[:12]}")
    Shelf(checkout).take()
    if not checkout.folder.exists():
        remove(drafts)
        drafts.mkdir()
        checkout.create(round_.spec.base)
    return checkout


def _take_turn(round_: Round) -> bool:
    """Take the right to write the exam. It is held like a slot, so a dead job gives it up."""
    stored_as = _exam_id(round_)
    job = round_.recorder.lease.job
    with round_.store.transaction() as tx:
        if jobs.holders(tx, EXAM_HOLDS + stored_as) or load_exam(tx, stored_as):
            return False
        jobs.hold(tx, EXAM_HOLDS + stored_as, job)
    return True


def _has_room_beside_author(round_: Round) -> bool:
    """Another agent has had its slot since admission. The author's own needs a second one."""
    spec = round_.spec
    assert spec.examiner
    if spec.examiner.agent != spec.agent:
        return True
    job = round_.recorder.lease.job
    return take_second_slot(round_.store, job, spec.examiner.agent, round_.author_config)


def _is_written(round_: Round) -> bool:
    stored_as = _exam_id(round_)
    with round_.store.reading() as tx:
        return load_exam(tx, stored_as) is not None


def _exam_id(round_: Round) -> str:
    return exam_id(round_.spec, messages_in(round_.recorder.rounds()))
