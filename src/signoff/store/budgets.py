"""Budgets, by scope. A job holds the most that it may spend, and gives back the rest as it ends."""

import math

from msgspec import Struct

from signoff.errors import Unavailable
from signoff.store import outbox
from signoff.store.db import Row, Transaction
from signoff.store.jobs import Lease
from signoff.store.limits import FULL, NEARLY, UNITS, amount, used_up
from signoff.words import HOUR

SHARE = 4  # a job with no limit of its own may spend a quarter, so that others can run beside it


class Limits(Struct, frozen=True):
    jobs: int = 40
    usd: float = 10
    hours: float = 6


class Allowance(Struct, frozen=True):
    usd: float | None  # None where dollars cannot be counted
    hours: float


def set_limits(tx: Transaction, scope: str, limits: Limits, period: float | None = None) -> None:
    tx.change(
        "INSERT INTO budgets (scope, period, max_jobs, max_usd, max_hours) "
        "VALUES (:scope, :period, :jobs, :usd, :hours) ON CONFLICT (scope) DO UPDATE "
        "SET period = :period, max_jobs = :jobs, max_usd = :usd, max_hours = :hours",
        scope=scope,
        period=period,
        jobs=limits.jobs,
        usd=limits.usd,
        hours=limits.hours,
    )


def find(tx: Transaction, scope: str) -> Row:
    return tx.rows("SELECT * FROM budgets WHERE scope = :scope", scope=scope)[0]


def hold(tx: Transaction, scopes: tuple[str, ...], lease: Lease, agent: str, hours: float) -> None:
    for budget in (_recount(tx, scope) for scope in scopes):
        hours = _granted(budget, "hours", hours)
        if unit := used_up(budget):
            message = f"The budget of {_name(budget)} is used up: {amount(budget, unit)}."
            fix = "Wait, or raise it." if budget["period"] else "Only a person can raise it."
            raise Unavailable(
                "budget-held" if budget.get(f"held_{unit}") else "exhausted", f"{message} {fix}"
            )
    for scope in scopes:
        place = {"job": lease.job, "round": lease.round, "scope": scope}
        tx.insert("charges", **place, agent=agent, hours=hours, held=1, at=tx.now)
        _recount(tx, scope)


def hold_dollars(tx: Transaction, job: str, wanted: float | None) -> None:
    """Reserve dollars for the job in each of its budgets, unless it has some already.

    `wanted` is infinite for a quarter of the smallest budget, and None if the agent has no prices.
    """
    sql = "SELECT scope FROM charges WHERE job = :job AND held = 1 AND usd IS NULL"
    if wanted is None or not (
        found := [_recount(tx, row["scope"]) for row in tx.rows(sql, job=job)]
    ):
        return
    usd = min(each["max_usd"] / SHARE for each in found) if wanted == math.inf else wanted
    for budget in found:
        usd = max(0, _granted(budget, "usd", usd))
    tx.update("charges", {"job": job, "held": 1}, {"usd": usd})
    for budget in found:
        _recount(tx, budget["scope"])


def held_by(tx: Transaction, job: str) -> tuple[int, Allowance] | None:
    """The round that took it, the dollars for all rounds since, and the hours that are left."""
    row = tx.row("SELECT * FROM charges WHERE job = :job AND held = 1", job=job)
    if not row:
        return None
    return row["round"], Allowance(row["usd"], row["hours"] - max(0, tx.now - row["at"]) / HOUR)


def charge(tx: Transaction, job: str, usd: float | None) -> None:
    """Time is charged up to what was held, so a laptop's sleep or a clock's jump costs no more."""
    for charge in tx.rows("SELECT * FROM charges WHERE job = :job AND held = 1", job=job):
        before, hours = find(tx, charge["scope"]), (tx.now - charge["at"]) / HOUR
        tx.change(
            "UPDATE charges SET usd = :usd, hours = :hours, held = 0 "
            "WHERE job = :job AND scope = :scope AND held = 1",
            usd=usd,
            hours=min(max(hours, 0), charge["hours"]),
            job=job,
            scope=charge["scope"],
        )
        _warn(tx, before, _recount(tx, charge["scope"]))


def _granted(budget: Row, unit: str, wanted: float) -> float:
    """A sliver would only cut a job short, so it waits for what running jobs give back."""
    left = float(budget[f"max_{unit}"] - budget[unit])
    if left < wanted and budget[f"held_{unit}"]:
        message = f"Running jobs may yet spend the rest of the budget of {_name(budget)}."
        raise Unavailable("budget-held", f"{message} Try again when one has ended.")
    return min(wanted, left)


def _recount(tx: Transaction, scope: str) -> Row:
    period = find(tx, scope)["period"]
    [totals] = tx.rows(
        "SELECT COUNT(*) AS jobs, COUNT(*) - COUNT(usd) AS unpriced, "
        "COALESCE(SUM(usd), 0) AS usd, COALESCE(SUM(usd * held), 0) AS held_usd, "
        "COALESCE(SUM(hours), 0) AS hours, COALESCE(SUM(hours * held), 0) AS held_hours "
        "FROM charges WHERE scope = :scope AND (at > :since OR held = 1)",
        scope=scope,
        since=tx.now - period if period else -1.0,
    )
    changes = ", ".join(f"{name} = :{name}" for name in totals)
    tx.change(f"UPDATE budgets SET {changes} WHERE scope = :scope", scope=scope, **totals)
    return find(tx, scope)


def _warn(tx: Transaction, before: Row, after: Row) -> None:
    """Once for each limit and level, as its key sees to; a rolling one, once a period."""
    for unit in UNITS:
        most, spent = after[f"max_{unit}"], after[unit] - after.get(f"held_{unit}", 0)
        if spent >= NEARLY * most and (
            unit == "jobs" or spent > before[unit] - before[f"held_{unit}"]
        ):
            level = "is used up" if spent >= FULL[unit] * most else "has passed 80%"
            when = int(tx.now // after["period"]) if after["period"] else 0
            text = f"The budget of {_name(after)} {level}: {amount(after, unit)}."
            key = f"budget:{after['scope']}:{unit}:{most:g}:{level[0]}:{when}"
            outbox.report(tx, "budget", key, f"{text}\nNext: signoff status")


def _name(budget: Row) -> str:
    return str(budget["scope"]).replace(":", " ", 1)
