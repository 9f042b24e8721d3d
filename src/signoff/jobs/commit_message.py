"""What an accepted job's commit says."""

import re
import textwrap

from signoff.git.repo import JOB_TRAILER
from signoff.jobs.account import ShownCriterion, account_of_round
from signoff.jobs.record import Result
from signoff.jobs.spec import Spec
from signoff.words import cut, few, flat

WIDTH = 72
LISTED = 10
TEXT_LENGTH = 300
CLOSING = re.compile(
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
    r"(?=(?:[\w.-]+/[\w.-]+)?[#!]\d|GH-\d|https?://\S+/issues/\d)"
)


def commit_message(spec: Spec, job_id: str, result: Result) -> str:
    account = account_of_round(spec, result)
    note = result.report.note if result.report else None
    doubts = [f"{reason.place} {reason.message}" for reason in result.reasons]
    agents = ", ".join(sorted({str(m.agent) for m in result.members if not m.left_out}))
    trailers = {
        JOB_TRAILER: job_id,
        "Signoff-Agent": spec.agent or agents,
        "Signoff-Verdict": result.verdict,
    }
    paragraphs = [
        flat(spec.subject or "") or _subject(spec.task),
        note and textwrap.fill(f"The agent's note: {flat(note)}", WIDTH),
        *account.opening,  # not wrapped, so that no path can start a line
        _listed("Fallback", list(spec.handover_remarks)),
        _listed("Jobs", [f"{m.id} {m.task}" for m in result.members if not m.left_out]),
        _listed("Needs review", doubts),
        textwrap.fill(account.checked_by, WIDTH),
        _listed("Criteria", list(map(_criterion, account.criteria))),
        _listed("Must pass", [cut(command, TEXT_LENGTH) for command in account.must]),
        _listed("Shown by", list(map(str, account.witnesses))),
        _listed("Withdrawn", account.withdrawals),
        "\n".join(f"{key}: {flat(str(value))}" for key, value in trailers.items()),
    ]
    message = "\n\n".join(filter(None, paragraphs)) + "\n"
    # Only a watch's pull request may close its ticket, and only when all of that is done.
    return CLOSING.sub(r"\g<0>issue ", message) if spec.lane else message


def _subject(task: str) -> str:
    lines = (flat(line).lstrip("#>*- ") for line in task.splitlines())
    sentence = re.split(r"(?<=\w\w\w)\. ", next(filter(None, lines), "Change"))[0].rstrip(".:")
    if len(sentence) <= WIDTH:
        return sentence
    return sentence[: WIDTH - 2].rsplit(" ", 1)[0][: WIDTH - 3] + "..."


def _criterion(criterion: ShownCriterion) -> str:
    tests = ", ".join(few(list(map(str, criterion.tests)), 3))
    return f"{criterion.status}: {cut(criterion.text, TEXT_LENGTH)} [{tests or criterion.meaning}]"


def _listed(title: str, items: list[str]) -> str | None:
    shown = few(items, LISTED)
    return "\n".join([f"{title}:", *(f"- {flat(i)}" for i in shown)]) if items else None
