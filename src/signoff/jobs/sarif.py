"""A verdict as SARIF 2.1.0, for code scanning."""

from typing import Any
from urllib.parse import quote

from msgspec import to_builtins

from signoff.jobs.record import Job
from signoff.proof.verdict import Reason


def sarif_of(job: Job) -> dict[str, Any]:
    from importlib.metadata import version  # late: every `check` imports this file

    level = "warning" if job.verdict == "review" else "error"
    found = [*((each, level) for each in job.reasons), *((each, "note") for each in job.notes)]
    rules = [
        {"id": code, "shortDescription": {"text": code.replace("-", " ").capitalize()}}
        for code in dict.fromkeys(reason.code for reason, _ in found)
    ]
    run = {
        "tool": {"driver": {"name": "Signoff", "version": version("signoff"), "rules": rules}},
        "results": [_result(job, reason, level) for reason, level in found],
        "properties": {
            "job": job.id,
            "verdict": job.verdict,
            "witnesses": job.witnesses,
            "criteria": to_builtins(job.criteria),
            "task_checked_by": job.task_checked_by,
            "uncommitted_tests": job.uncommitted_tests,
        },
    }
    return {"version": "2.1.0", "runs": [run]}


def _result(job: Job, reason: Reason, level: str) -> dict[str, Any]:
    # Code scanning needs a place, so a reason about the whole change goes on its first file.
    path = reason.path or next(iter(job.changed_files), ".")
    place = {"artifactLocation": {"uri": quote(path)}, "region": {"startLine": reason.line or 1}}
    text = reason.message.replace("[", "\\[").replace("]", "\\]")  # or it could hold a link
    return {
        "ruleId": reason.code,
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }
