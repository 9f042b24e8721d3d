"""Budgets, each under a scope such as `goal:export`.

A job reserves the most that it may spend, and gives back the rest when it ends. Only this module
writes the tables of budgets and charges.
"""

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
    """What a job may spend."""

    usd: float | None  # None where dollars cannot be counted
    hours: float


def set_limits(tx: Transaction, scope: str, limits: Limits, period: float | None = None) -> None:
    """Make or change a budget. With a `period` in seconds, older charges no longer count."""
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
    """Reserve one job and up to `hours` in each budget. It raises if any of them has no room."""
    for scope in scopes:
        budget = _recount(tx, scope)
        hours = _granted(budget, "hours", hours)
        unit = used_up(budget)
        if unit:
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
    if wanted is None:
        return
    sql = "SELECT scope FROM charges WHERE job = :job AND held = 1 AND usd IS NULL"
    found = [_recount(tx, row["scope"]) for row in tx.rows(sql, job=job)]
    if not found:
        return
    usd = min(each["max_usd"] / SHARE for each in found) if wanted == math.inf else wanted
    for budget in found:
        usd = max(0, _granted(budget, "usd", usd))
    tx.update("charges", {"job": job, "held": 1}, {"usd": usd})
    for budget in found:
        _recount(tx, budget["scope"])


def held_by(tx: Transaction, job: str) -> tuple[int, Allowance] | None:
    """The round that made the job's reservation, and what it allows; None if there is none.

    The dollars are for that round and all later ones together. The hours are those still left.
    """
    row = tx.row("SELECT * FROM charges WHERE job = :job AND held = 1", job=job)
    if not row:
        return None
    return row["round"], Allowance(row["usd"], row["hours"] - max(0, tx.now - row["at"]) / HOUR)


def hand_over(tx: Transaction, job: str, agent: str) -> None:
    """Count the job's reservations as another agent's."""
    tx.update("charges", {"job": job, "held": 1}, {"agent": agent})


def restart_clock(tx: Transaction, job: str) -> None:
    """Count the job's reserved hours from now, so that time in a queue is not charged."""
    tx.update("charges", {"job": job, "held": 1}, {"at": tx.now})


def charge(tx: Transaction, job: str, usd: float | None) -> None:
    """Replace the job's reservations with what it really spent.

    No more hours are charged than were reserved, so a laptop's sleep or a clock's jump costs
    nothing extra.
    """
    for charge in tx.rows("SELECT * FROM charges WHERE job = :job AND held = 1", job=job):
        before = find(tx, charge["scope"])
        hours = (tx.now - charge["at"]) / HOUR
        tx.change(
            "UPDATE charges SET usd = :usd, hours = :hours, held = 0 "
            "WHERE job = :job AND scope = :scope AND held = 1",
            usd=usd,
            hours=min(max(hours, 0), charge["hours"]),
            job=job,
            scope=charge["scope"],
        )
        _warn(tx, before, _recount(tx, charge["scope"]))


def spent_by_job(tx: Transaction, scope: str) -> list[Row]:
    """For each `job`: its ended `turns`, how many of those are `priced`, and their `usd`."""
    sql = """
        SELECT job, COUNT(*) AS turns, COUNT(usd) AS priced, SUM(usd) AS usd FROM charges
        WHERE scope = :scope AND held = 0 GROUP BY job
    """
    return tx.rows(sql, scope=scope)


def spent_by_agent(tx: Transaction, scope: str) -> list[Row]:
    """For each `agent`: how many `jobs` it has begun, and the `usd` and `hours` of those ended."""
    sql = """
        SELECT agent, COUNT(*) AS jobs, SUM(usd * (1 - held)) AS usd,
            SUM(hours * (1 - held)) AS hours
        FROM charges WHERE scope = :scope GROUP BY agent
    """
    return tx.rows(sql, scope=scope)


def ended_charges(tx: Transaction, scope: str) -> list[Row]:
    """What each ended job cost in each unit, with the time `at` which it began, oldest first."""
    sql = """
        SELECT at, usd, hours, 1 AS jobs FROM charges
        WHERE scope = :scope AND held = 0 ORDER BY at
    """
    return tx.rows(sql, scope=scope)


def _granted(budget: Row, unit: str, wanted: float) -> float:
    """As much of `wanted` as the budget has left.

    If that is too little and running jobs may give some back, it raises instead: waiting is better
    than cutting the job short.
    """
    left = float(budget[f"max_{unit}"] - budget[unit])
    if left < wanted and budget[f"held_{unit}"]:
        message = f"Running jobs may yet spend the rest of the budget of {_name(budget)}."
        raise Unavailable("budget-held", f"{message} Try again when one has ended.")
    return min(wanted, left)


def _recount(tx: Transaction, scope: str) -> Row:
    """Add the budget's charges up again, store the totals, and return its row."""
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
    """Report each limit that a charge has left above 80%, or used up.

    The outbox sends one message for each key. So each limit warns once at each level, or once in
    each period if the budget has one.
    """
    for unit in UNITS:
        most = after[f"max_{unit}"]
        spent = after[unit] - after.get(f"held_{unit}", 0)
        has_grown = unit == "jobs" or spent > before[unit] - before[f"held_{unit}"]
        if spent >= NEARLY * most and has_grown:
            level = "is used up" if spent >= FULL[unit] * most else "has passed 80%"
            when = int(tx.now // after["period"]) if after["period"] else 0
            text = f"The budget of {_name(after)} {level}: {amount(after, unit)}."
            key = f"budget:{after['scope']}:{unit}:{most:g}:{level[0]}:{when}"
            outbox.report(tx, "budget", key, f"{text}\nNext: signoff status")


def _name(budget: Row) -> str:
    return str(budget["scope"]).replace(":", " ", 1)
