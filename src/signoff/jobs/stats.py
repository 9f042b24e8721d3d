"""What the judged rounds of finished jobs say of each agent and model."""

import math

from msgspec import Struct

from signoff.jobs.summary import catch_up
from signoff.store import summaries
from signoff.store.db import Row, Store


class Scorecard(Struct, frozen=True):
    """One agent and model on one repository. A figure with no sample is None."""

    repo: str
    repo_id: str
    agent: str
    model: str | None
    jobs: int  # those with a judged round
    proven: int  # by the last such round
    proven_rate: float
    proven_range: tuple[float, float]  # 95% confidence
    rounds: int  # judged ones
    rejected_rounds: int
    claims: int  # jobs in which it said that the tests pass
    false_claims: int
    false_claim_rate: float | None
    reviews: int  # those that a person approved, rejected or sent back
    approved: int
    merged: int  # jobs
    priced_jobs: int
    usd_per_proven: float | None  # these two count the jobs that failed as well
    seconds_per_proven: float | None


def scorecards(store: Store, repo_ids: list[str] | None = None) -> list[Scorecard]:
    """A scorecard for each agent and model, in these repositories or in all.

    They are ranked by the low end of the proven rate's range, so that one lucky job does not lead.
    """
    catch_up(store)
    with store.reading() as tx:
        found = [
            _scorecard(row)
            for row in summaries.tallies(tx)
            if row["jobs"] and (not repo_ids or row["repo"] in repo_ids)
        ]
    return sorted(found, key=lambda each: (-each.proven_range[0], each.agent, each.model or ""))


def _scorecard(row: Row) -> Scorecard:
    return Scorecard(
        repo=row["root"],
        repo_id=row["repo"],
        agent=row["agent"],
        model=row["model"] or None,
        jobs=row["jobs"],
        proven=row["proven"],
        proven_rate=round(row["proven"] / row["jobs"], 4),
        proven_range=_wilson(row["proven"], row["jobs"]),
        rounds=row["rounds"],
        rejected_rounds=row["rejected_rounds"],
        claims=row["claims"],
        false_claims=row["false_claims"],
        false_claim_rate=_ratio(row["false_claims"], row["claims"]),
        reviews=row["reviews"],
        approved=row["approved"],
        merged=row["merged"],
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
