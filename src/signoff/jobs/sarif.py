"""A verdict as SARIF 2.1.0, for code scanning."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from msgspec import to_builtins

from signoff.jobs.line_account import CODES, lines_sentence, lines_without_a_reason
from signoff.jobs.record import Job
from signoff.proof.verdict import Reason


def sarif_of(job: Job) -> dict[str, Any]:
    from importlib.metadata import version  # late: every `check` imports this file

    level = "warning" if job.verdict == "review" else "error"
    results = [
        *(_result(job, reason, level) for reason in job.reasons),
        *(_result(job, note, "note") for note in job.notes),
        *_line_results(job),
    ]
    rules = [
        {"id": code, "shortDescription": {"text": code.replace("-", " ").capitalize()}}
        for code in dict.fromkeys(result["ruleId"] for result in results)
    ]
    run = {
        "tool": {"driver": {"name": "Signoff", "version": version("signoff"), "rules": rules}},
        "results": results,
        "properties": {
            "job": job.id,
            "verdict": job.verdict,
            "lines_summary": lines_sentence(job),
            "lines": to_builtins(job.lines),
            "witnesses": job.witnesses,
            "criteria": to_builtins(job.criteria),
            "task_checked_by": job.task_checked_by,
            "uncommitted_tests": job.uncommitted_tests,
        },
    }
    return {"version": "2.1.0", "runs": [run]}


def _line_results(job: Job) -> Iterator[dict[str, Any]]:
    """A note for each stretch. Nothing was found in an untried line, so it gets none."""
    for lines in lines_without_a_reason(job):
        if lines.status not in CODES:
            continue
        message = f"This changed code is not held: {lines.meaning}."
        for span in lines.spans:
            note = Reason(CODES[lines.status], message, lines.path, span[0])
            yield _result(job, note, "note", last_line=span[-1])


def _result(job: Job, reason: Reason, level: str, last_line: int | None = None) -> dict[str, Any]:
    # Code scanning needs a place, so a reason about the whole change goes on its first file.
    path = reason.path or next(iter(job.changed_files), ".")
    line = reason.line if reason.side == "new" else None  # it knows no lines of the base
    region = {"startLine": line or 1}
    if last_line:
        region["endLine"] = last_line
    place = {"artifactLocation": {"uri": quote(path)}, "region": region}
    text = reason.message.replace("[", "\\[").replace("]", "\\]")  # or it could hold a link
    return {
        "ruleId": reason.code,
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }
