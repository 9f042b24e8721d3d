"""The reviewer: it reads work that would be accepted, and may object to it."""

from signoff.agents.assessors import OBJECTING
from signoff.agents.report import objections_in
from signoff.code.citations import CITATION, Read, cited_lines
from signoff.git.tree import Tree
from signoff.jobs.spec import Assessor
from signoff.proof.verdict import Evidence, Reason
from signoff.runner.assessor import AssessorAssignment, why_unfinished
from signoff.runner.round import Round
from signoff.text import decode
from signoff.words import cut, flat

MESSAGE_LENGTH = 600


def review(round_: Round, reviewer: Assessor, snapshot: str, evidence: Evidence) -> None:
    """Add the reviewer's objections. A reviewer that says nothing has not agreed."""
    assignment = AssessorAssignment(round_, "reviewer", reviewer, only_reads=True)
    patch = round_.vault.git.run("diff-tree", "-r", "-p", round_.spec.base, snapshot)
    prompt = assignment.commission().for_review(decode(patch))
    with round_.borrowed_checkout(snapshot) as checkout:
        reply = assignment.carry_out(checkout, prompt, OBJECTING)
    objections = objections_in(round_.recorder.redactor.redact(reply.text))
    problem = why_unfinished("reviewer", reply)
    if objections is None and not problem:
        problem = "The reviewer gave no line `OBJECTION:`, not even to say that it has none."
    if problem:
        evidence.add([Reason("not-reviewed", problem)])
    else:
        evidence.checked_by.add("reviewer")
    readers = [_reader(round_, tree) for tree in (snapshot, round_.spec.base)]
    evidence.add(_checked(objection, readers) for objection in objections or [])


def _checked(objection: str, readers: list[Read]) -> Reason:
    """An objection counts if some lines that it cites exist, in the work or in the base."""
    citations = [each for read in readers for each in cited_lines(objection, read)[0]]
    if not citations:
        said = cut(flat(objection), MESSAGE_LENGTH)
        return Reason("objection-unsupported", f"The reviewer cites no lines that exist: {said}")
    if len(CITATION.findall(objection)) == 1:  # the reason's own place says as much
        objection = CITATION.sub("", objection)
    message = cut(flat(objection), MESSAGE_LENGTH)
    return Reason("reviewer-objects", message, citations[0].path, citations[0].start)


def _reader(round_: Round, tree: str) -> Read:
    files = Tree(round_.vault, tree)

    def read(path: str) -> str | None:
        path = path.removeprefix(f"{round_.spec.root}/")
        return files.text(path) if path in files.entries else None

    return read
