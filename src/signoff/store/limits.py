"""Reading a budget's row. `should-run` imports this, so it imports nothing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from signoff.store.db import Row

UNITS = ("jobs", "usd", "hours")
NEARLY = 0.8
FULL = {"jobs": 1, "usd": 0.99, "hours": 0.99}  # the last hundredth would pay for no job


def used_up(budget: Row) -> str | None:
    """The first unit that is at its limit, counting what running jobs have reserved."""
    return next((u for u in UNITS if budget[u] >= FULL[u] * budget[f"max_{u}"]), None)


def amount(budget: Row, unit: str) -> str:
    """What has been spent in one unit, in words: `$1.50 of $10.00`."""
    most = budget[f"max_{unit}"]
    held = budget.get(f"held_{unit}", 0)
    spent = budget[unit] - held
    words = (
        f"${spent:.2f} of ${most:.2f}"
        if unit == "usd"
        else f"{round(spent, 2):g} of {most:g} {unit}"
    )
    return f"{words}, and running jobs hold {held:.2f}" if held else words
