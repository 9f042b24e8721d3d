"""Summing up each job as it ends, and what the sums say of each agent and model."""

import math
import re

from msgspec import Struct

from signoff.jobs.record import Job, record_of, result_of, spec_of
from signoff.proof.verdict import rule_for
from signoff.store import jobs, summaries
from signoff.store.db import Row, Store, Transaction
from signoff.text import printable
from signoff.words import headline

WORD = re.compile(r"[^\W_]+")
MAX_WORDS, WORD_LENGTH = 60, 40
FILTERS = ("verdict", "mode", "agent", "goal", "repo")


class Scorecard(Struct, frozen=True):
    """One agent and model on one repository. A figure with no sample is None."""

    repo: str
    agent: str
    model: str | None
    jobs: int
    proven: int
    proven_rate: float
    proven_range: tuple[float, float]  # 95% confidence
    claims: int  # jobs in which it said that the tests pass
    false_claims: int
    false_claim_rate: float | None
    priced_jobs: int
    usd_per_proven: float | None  # these two count the jobs that failed as well
    seconds_per_proven: float | None


def summarize(tx: Transaction, job_id: str) -> None:
    """Store the summary of a job that has just ended."""
    row = jobs.get(tx, job_id)
    job = record_of(tx, row)
    spec = spec_of(row)
    rounds = jobs.rounds(tx, row.id)
    results = [result_of(each) for each in rounds]
    faults = {rule_for(reason).fault for reason in job.reasons}
    is_agents_doing = not faults & {"chance", "person"}
    is_unseen = spec.publish and not (job.goal or job.cleaned or job.mode == "check")
    summary = {
        "job": job.id,
        "verdict": job.verdict,
        "repo": row.repo,
        "root": job.repo,
        "mode": job.mode,
        "agent": job.agent,
        "model": next((each.model for each in reversed(results) if each.model), spec.model),
        "goal": job.goal,
        "title": headline(job.task, 120),
        "reason": headline(job.reasons[0].message, 200) if job.reasons else None,
        "usd": (job.agents[0].usage if job.agent else job.usage).cost_usd,  # the author's alone
        "seconds": sum((each.finished_at or tx.now) - each.started_at for each in rounds),
        "ended_at": row.finished_at,
        "counted": int(job.mode == "implement" and bool(job.agent) and is_agents_doing),
        "claimed": int(any(each.report and each.report.tests == "pass" for each in results)),
        "false_claim": int(any(each.false_claim for each in results)),
        "waiting": int(job.verdict == "review" and is_unseen),
    }
    summaries.put(tx, summary, terms_for(_searched(job), summary))


def terms_for(text: str, filters: Row) -> list[str]:
    """The search terms for some text and filters. Storing and searching use the same ones."""
    words = dict.fromkeys(word[:WORD_LENGTH] for word in WORD.findall(text.casefold()))
    chosen = (f"{name}:{filters[name]}"[:200] for name in FILTERS if filters.get(name))
    return [*list(words)[:MAX_WORDS], *map(printable, chosen)]


def scorecards(store: Store, repo_ids: list[str] | None = None) -> list[Scorecard]:
    """A scorecard for each agent and model, in these repositories or in all.

    They are ranked by the low end of the proven rate's range, so that one lucky job does not lead.
    """
    with store.reading() as tx:
        found = [
            _scorecard(row)
            for row in summaries.tallies(tx)
            if not repo_ids or row["repo"] in repo_ids
        ]
    return sorted(found, key=lambda each: (-each.proven_range[0], each.agent, each.model or ""))


def _searched(job: Job) -> str:
    codes = [reason.code for reason in job.reasons[:3]]
    return " ".join([job.id, job.task[:200], *codes, *job.changed_files[:10], job.task[:2000]])


def _scorecard(row: Row) -> Scorecard:
    return Scorecard(
        repo=row["root"],
        agent=row["agent"],
        model=row["model"] or None,
        jobs=row["jobs"],
        proven=row["proven"],
        proven_rate=round(row["proven"] / row["jobs"], 4),
        proven_range=_wilson(row["proven"], row["jobs"]),
        claims=row["claims"],
        false_claims=row["false_claims"],
        false_claim_rate=_ratio(row["false_claims"], row["claims"]),
        priced_jobs=row["priced"],
        usd_per_proven=_ratio(row["usd"], row["priced_proven"]),
        seconds_per_proven=_ratio(row["seconds"], row["proven"]),
    )


def _ratio(total: float, count: int) -> float | None:
    return round(total / count, 4) if count else None


def _wilson(hits: int, count: int, z: float = 1.96) -> tuple[float, float]:
    """The Wilson score interval for a rate. The default `z` gives 95% confidence."""
    middle, size = hits + z * z / 2, count + z * z
    spread = z * math.sqrt(hits * (count - hits) / count + z * z / 4)
    return round(max(0, middle - spread) / size, 4), round((middle + spread) / size, 4)
