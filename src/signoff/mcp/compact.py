"""Short forms of jobs and goals, since a coordinator pays for every token that it reads.

The verdict and the next step come first. The name of a key says if it holds an agent's own words.
"""

from typing import Any

from msgspec import json, to_builtins

from signoff.api import Job, Reason
from signoff.goals.status import Card
from signoff.goals.todos import CLOSED
from signoff.jobs.account import Account, account_of, cost_by_agent, withdrawals_first
from signoff.jobs.head import fit_with_head
from signoff.jobs.line_account import lines_sentence
from signoff.store.db import Row
from signoff.words import cut, few, flat, headline

SHOWN = 4  # items of each list
MESSAGE_LENGTH = 200
MAX_BYTES = 1200
SUMMARY_LENGTHS = range(800, 0, -100)


def compact(job: Job) -> dict[str, Any]:
    """What a coordinator needs to decide about a job. Empty fields are left out.

    The lists of evidence are shortened until it fits with the start of the agent's summary, which
    then gets the room that is left. Reasons and findings are never shortened.
    """
    step = _next_step(job)
    for listed in range(SHOWN, 0, -1):
        if _size(_compact(job, step, listed, SUMMARY_LENGTHS[-1])) <= MAX_BYTES:
            break
    for length in SUMMARY_LENGTHS:
        result = _compact(job, step, listed, length)
        if _size(result) <= MAX_BYTES:
            break
    return result


def _size(result: dict[str, Any]) -> int:
    return len(json.encode(result))


def _compact(job: Job, next_step: str, listed: int, summary_length: int) -> dict[str, Any]:
    account = account_of(job)
    notes = dict.fromkeys(note.code for note in withdrawals_first(job.notes))
    claims = {**(to_builtins(job.report) or {}), "strict": None, "false": job.false_claim}
    claims["summary"] = cut(flat(job.summary or ""), summary_length)
    result = {
        "verdict": job.verdict or job.state,
        "reasons": few([_reason(reason) for reason in job.reasons], SHOWN),
        "branch": job.branch,
        "next": next_step,
        "id": job.id,
        "now": job.activity,
        "seconds_left": job.seconds_left,
        "lines": cut(flat(lines_sentence(job, listed)), MESSAGE_LENGTH),
        "task_check": account.checked_by,
        "criteria": _criteria(account, listed),
        "must": few([headline(command) for command in account.must], listed),
        "witnesses": few(list(map(str, account.witnesses)), listed),
        "changed": few(job.changed_files, listed),
        "notes": few(list(notes), SHOWN),
        "warnings": few([text[:MESSAGE_LENGTH] for text in job.warnings], SHOWN),
        "cost_usd": job.usage.cost_usd,
        "cost_by_agent": ", ".join(cost_by_agent(job)),
        "jobs": [[m.id, m.verdict, m.left_out or m.branch] for m in job.members],
        "agent_asks": job.question,
        "decision": job.decision and _without_blanks(to_builtins(job.decision)),
        "agent_claims": _without_blanks(claims),
        "claims_with_checked_citations": [
            finding.claim for finding in job.findings if not job.subtasks
        ],
        "unsupported_claims": few(
            [finding.claim[:MESSAGE_LENGTH] for finding in job.unsupported], SHOWN
        ),
        "agent_proposes": to_builtins(job.subtasks),
    }
    return _without_blanks(result)


def compact_goal(card: Card, details: Row) -> dict[str, Any]:
    """A goal's state, with its unfinished todos, its gates and its notes."""
    unclosed = (todo for todo in details["todos"] if todo["state"] not in CLOSED)
    asked = (gate for gate in details["gates"] if gate["state"] != "withdrawn")
    result = {
        "goal": card.name,
        "state": card.reason,
        "objective": card.objective[:500],
        "warnings": card.warnings,
        "progress": card.progress,
        "spent": card.spent,
        "limits": card.limits,
        "branch": card.branch,
        "ready_to_promote": card.ready_to_promote,
        "behind": card.behind and card.target,
        "merged_into": card.merged and card.target,
        "todos": [[t["id"], t["state"], headline(t["text"]), t["job"]] for t in unclosed],
        "gates": [[g["id"], g["state"], headline(g["question"], 120), g["answer"]] for g in asked],
        "agent_notes": [note["text"][:2000] for note in details["notes"]],
    }
    return _without_blanks(result)


def _criteria(account: Account, listed: int) -> dict[str, list[str]]:
    """By status, so that no status is lost when the lists are cut. Each has its first test."""
    by_status: dict[str, list[str]] = {}
    for each in account.criteria:
        test = f" [{each.tests[0].id}]" if each.tests else ""
        by_status.setdefault(each.status, []).append(headline(each.text) + test)
    return {status: few(texts, listed) for status, texts in by_status.items()}


def _next_step(job: Job) -> str:
    if not job.verdict:
        return "Call wait."
    if job.subtasks:
        is_a_plan = any(subtask.after for subtask in job.subtasks)
        return f"Check the proposal, then pass it to {'goal_todo' if is_a_plan else 'batch'}."
    if job.findings:
        return "show with part=record has the cited lines."
    return _about_work(job)


def _about_work(job: Job) -> str:
    if job.question:
        return "The agent asks a question. Answer it with resume, or leave it to a person."
    if job.decision and job.decision.action == "rejected":
        return "A person has rejected it, so do not merge it."
    if job.goal and (job.branch or job.landed):
        return (
            f"It has landed on signoff/goal/{job.goal}."
            if job.landed
            else "A person must approve it."
        )
    if job.cleaned or job.merged:
        return "Nothing: it is merged." if job.merged else "Nothing: its work was removed."
    if job.branch:
        return _about_merging(job)
    if job.mode == "check":
        return "Nothing." if job.verdict == "proven" else "Mend the reasons, then check again."
    if job.members:
        return "Merge each job's branch; show the others."
    return "Read show with part=log if need be, then resume with a message."


def _about_merging(job: Job) -> str:
    fit = fit_with_head(job)
    if fit == "merged":
        return "HEAD has it. Call clean."
    merge = f"git merge {job.branch}, then clean."
    if fit == "moved":
        merge = "resume with update=true before you merge, as HEAD has moved."
    if job.verdict == "proven":
        return merge
    is_disputed = any(reason.code == "examiner-disagrees" for reason in job.reasons)
    exam = " (show has part=exam)" if is_disputed else ""
    return f"Weigh the reasons{exam}: resume, or {merge}"


def _reason(reason: Reason) -> str:
    return " ".join(filter(None, [reason.code, reason.place, reason.message[:MESSAGE_LENGTH]]))


def _without_blanks(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}
