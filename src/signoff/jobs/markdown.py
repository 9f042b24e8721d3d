"""A job's evidence as Markdown, for a pull request.

Text from users and agents is escaped, so that it cannot become markup or a mention.
"""

from msgspec.structs import replace

from signoff.channels.markdown import code, escaped
from signoff.jobs.account import (
    NOT_COMMITTED,
    ShownCriterion,
    ShownTest,
    account_of,
    cost_by_agent,
    withdrawals_first,
)
from signoff.jobs.line_account import ShownLines, lines_without_a_reason
from signoff.jobs.record import Job
from signoff.proof.lines.status import label
from signoff.proof.verdict import Reason
from signoff.words import few, flat, headline

LISTED = 20
MEANINGS = {
    "proven": "Signoff ran the check on a fresh checkout, and found nothing to object to.",
    "review": "The check passes, but a person should weigh the reasons below.",
    "rejected": "The check or a required test fails, or the change is not allowed.",
    "incomplete": "The work was not finished.",
    None: "It is still running.",
}


def markdown_of(job: Job) -> str:
    """The job's verdict and evidence. Hide the record's secrets first, since long text is cut."""
    title = escaped(headline(job.task, 100) or "The change")
    checks = ", ".join(code(flat(command)[:200]) for command in job.commands[:5])
    account = account_of(job)
    costs = escaped(flat(", ".join(cost_by_agent(job))))
    facts = [
        checks and f"Check: {checks}, with {job.tests_passed:,} tests passing",
        f"Base: {code(job.base[:12])}",
        job.agent and f"Agent: {escaped(flat(' '.join(filter(None, [job.agent, job.model]))))}",
        job.usage.cost_usd is not None and f"Cost: ${job.usage.cost_usd:.2f}",
        costs and f"By agent: {costs}",
        account.has_exam and f"Exam, {NOT_COMMITTED}: {code(f'signoff diff --exam {job.id}')}",
        f"Job: {code(job.id)}",
    ]
    claim = job.summary or (job.report.note if job.report else None)
    sections = [
        f"### {(job.verdict or job.state).capitalize()}: {title}",
        *map(escaped, account.opening),
        f"{MEANINGS[job.verdict]} {account.checked_by}".strip(),
        _listed("Reasons", list(map(_reason, job.reasons))),
        _listed("Lines to read", list(map(_lines, lines_without_a_reason(job)))),
        _listed("Criteria", list(map(_criterion, account.criteria))),
        _listed("Must pass", [code(flat(command)[:200]) for command in account.must]),
        _listed("Tests that fail without the change", list(map(_test, account.witnesses))),
        _listed("Changed", [code(flat(path)[:300]) for path in job.changed_files]),
        _listed("Notes", list(map(_reason, withdrawals_first(job.notes)))),
        _listed("How it was judged", [fact for fact in facts if fact]),
        claim and f"**The agent says** (a claim, not evidence)\n\n> {escaped(flat(claim)[:3000])}",
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _reason(reason: Reason) -> str:
    place = f"{code(flat(reason.place)[:300])}: " if reason.path else ""
    return f"{place}{escaped(flat(reason.message)[:500])} ({code(reason.code)})"


def _lines(lines: ShownLines) -> str:
    numbers = ", ".join(few(list(map(label, lines.spans)), LISTED))
    place = code(f"{flat(lines.path)[:300]}:{numbers}")
    return f"**{lines.status}**: {place} ({lines.meaning})"


def _criterion(criterion: ShownCriterion) -> str:
    tests = ", ".join(few(list(map(_test, criterion.tests)), 3))
    text = escaped(flat(criterion.text)[:300])
    return f"**{criterion.status}**: {text}<br>{tests or f'({criterion.meaning})'}"


def _test(test: ShownTest) -> str:
    return str(replace(test, id=code(flat(test.id)[:300])))


def _listed(title: str, items: list[str]) -> str | None:
    if not items:
        return None
    return "\n".join([f"**{title}**\n", *(f"- {item}" for item in few(items, LISTED))])
