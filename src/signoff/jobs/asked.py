"""What was asked of a job, read from the store for the judge."""

import hashlib
import re
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from signoff.config.project import Check
from signoff.goals.answers import without_quotes
from signoff.jobs.record import Result, result_of, spec_of
from signoff.jobs.spec import Spec
from signoff.proof.asked.records import Asked, Exam, Files
from signoff.store import asked, jobs
from signoff.store.db import Transaction

# A watcher ends a message with a line that starts like this, and then with quoted lines. Stored
# messages have it, so it must not change.
RED_CHECKS = "These checks fail on the pull request's newest commit: "
ON_RED_CHECKS = re.compile(rf"(?m)^{re.escape(RED_CHECKS)}.*(?:\n>.*)*\Z")


def split_message(message: str | None) -> tuple[str, str]:
    """What people say in a message, and its part on red CI. Either may be empty.

    That part is about the author's work, so it is no part of the task, and only the author gets it.
    """
    found = ON_RED_CHECKS.search(message or "")
    if message and found:
        return message[: found.start()].rstrip(), found[0]
    return message or "", ""


def messages_in(rounds: list[jobs.RoundRow]) -> tuple[str, ...]:
    """What people have added to the task since the job began."""
    said = (without_quotes(split_message(row.message)[0]) for row in rounds)
    return tuple(filter(None, said))


def exam_id(spec: Spec, messages: tuple[str, ...]) -> str:
    """A new message may change the task, so it calls for a new exam."""
    return f"{spec.exam_key}-{hashlib.sha256(ascii(messages).encode()).hexdigest()[:12]}"


def load_exam(tx: Transaction, stored_as: str | None) -> Exam | None:
    data = asked.find_exam(tx, stored_as) if stored_as else None
    return msgspec.json.decode(data, type=Exam) if data else None


def save_exam(tx: Transaction, stored_as: str, exam: Exam) -> None:
    asked.save_exam(tx, stored_as, msgspec.json.encode(exam).decode())


def hand_exam_on(tx: Transaction, job: str, successor: Spec) -> None:
    """Give a job's exam, if it has one, to a new job that carries on with the same task."""
    row = jobs.get(tx, job)
    exams, result = exams_of(tx, row), result_of(row)
    if exams and successor.examiner:
        is_passed = bool(result.landed) and all(r.code != "not-examined" for r in result.reasons)
        save_exam(tx, exam_id(successor, ()), replace(exams[0], was_passed=is_passed))


def save_files(tx: Transaction, files: Files) -> str:
    return asked.add_file_set(tx, msgspec.json.encode(files, order="sorted").decode())


def all_asked(tx: Transaction, job: str, spec: Spec, result: Result) -> list[Asked]:
    """The tasks that a job's work must do: its own, or those of the jobs that it is made of."""
    if spec.rechecks:
        return _asked_of_job(tx, spec.rechecks)
    if spec.checks_tip:
        rows = (jobs.get(tx, step) for step in spec.steps)
        tasks = (row.id for row in rows if not spec_of(row).is_update)
        return [each for task in tasks for each in _asked_of_job(tx, task)]
    if not spec.members:
        return [_asked(tx, spec, result, jobs.rounds(tx, job))]
    kept = (member.id for member in result.members if not member.left_out)
    return [each for member in kept for each in _asked_of_job(tx, member)]


def exams_of(tx: Transaction, row: jobs.JobRow) -> list[Exam]:
    return [each.exam for each in _asked_of_job(tx, row.id) if each.exam]


def _asked_of_job(tx: Transaction, job: str) -> list[Asked]:
    row = jobs.find(tx, job)
    return all_asked(tx, job, spec_of(row), result_of(row)) if row else []


def _asked(tx: Transaction, spec: Spec, result: Result, rounds: list[jobs.RoundRow]) -> Asked:
    messages = messages_in(rounds)
    undoubted = [row for before, row in pairwise(rounds) if result_of(before).verdict != "review"]
    return Asked(
        task="\n".join([spec.task, *spec.accept, *messages]).strip(),
        stated="\n".join([spec.task, *spec.accept, *messages_in(undoubted)]).strip(),
        criteria=spec.accept,
        must=tuple(_as_check(spec, command) for command in spec.must),
        must_scripts=_load_files(tx, spec.must_scripts),
        hidden=_load_files(tx, spec.hidden_files),
        expect=spec.expect,
        has_examiner=bool(spec.examiner),
        exam=load_exam(tx, exam_id(spec, messages)) if spec.examiner else None,
        claims=result.claims,
    )


def _as_check(spec: Spec, command: str) -> Check:
    """A command of the user's gets the variables, services and time-out of the first check."""
    first = next(iter(spec.checks.values()), Check((command,)))
    return replace(first, commands=(command,), cwd=spec.must_folder, junit=())


def _load_files(tx: Transaction, set_id: str | None) -> Files:
    return msgspec.json.decode(asked.file_set(tx, set_id), type=Files) if set_id else {}
