"""Results in few tokens: the verdict and the next step first, and an agent's words marked."""

from typing import Any

from msgspec import to_builtins

from signoff.api import Job, Reason

SHOWN = 4
MESSAGE_LENGTH = 200


def compact(job: Job) -> dict[str, Any]:
    claims = {**(to_builtins(job.report) or {}), "strict": None, "false": job.false_claim}
    result = {
        "verdict": job.verdict or job.state,
        "reasons": _few([_reason(reason) for reason in job.reasons]),
        "branch": job.branch,
        "next": _next_step(job),
        "id": job.id,
        "now": job.activity,
        "seconds_left": job.seconds_left,
        "witnesses": _few(job.witnesses),
        "changed": _few(job.changed_files),
        "notes": _few([note.code for note in job.notes]),
        "warnings": _few([text[:MESSAGE_LENGTH] for text in job.warnings]),
        "cost_usd": job.usage.cost_usd,
        "jobs": [[m.id, m.verdict, m.left_out or m.branch] for m in job.members],
        "agent_claims": _without_blanks(claims),
        "claims_with_checked_citations": [
            finding.claim for finding in job.findings if not job.subtasks
        ],
        "unsupported_claims": _few([finding.claim[:MESSAGE_LENGTH] for finding in job.unsupported]),
        "agent_proposes": to_builtins(job.subtasks),
    }
    return _without_blanks(result)


def _next_step(job: Job) -> str:
    if not job.verdict:
        return "Call wait."
    if job.subtasks:
        return "Check the proposal, then pass it to batch."
    if job.findings:
        return "show with part=record has the cited lines."
    if job.branch:
        merge = f"git merge {job.branch}, then clean."
        return merge if job.verdict == "proven" else f"Weigh the reasons: resume, or {merge}"
    if job.members:
        return "Merge each job's branch; show the others."
    return "Read show with part=log if need be, then resume with a message."


def _reason(reason: Reason) -> str:
    return " ".join(filter(None, [reason.code, reason.place, reason.message[:MESSAGE_LENGTH]]))


def _few(items: list[str]) -> list[str]:
    return items[:SHOWN] + [f"and {len(items) - SHOWN} more"] * (len(items) > SHOWN)


def _without_blanks(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}
