"""Setting a goal's limits, and how its jobs run."""

from typing import Any

import msgspec
from msgspec.structs import replace

from signoff.admission.request import make_request, over
from signoff.agents.drivers import choose_agent
from signoff.config.home import Home
from signoff.config.user import load_user_config
from signoff.goals import goal as goals
from signoff.store.db import Transaction


def configure(home: Home, tx: Transaction, name: str, given: dict[str, Any]) -> None:
    """What is None in `given` stays as it is."""
    goal, given = goals.find(tx, name), {k: v for k, v in given.items() if v is not None}
    limits = {unit: given.pop(unit) for unit in ("jobs", "usd", "hours") if unit in given}
    goals.set_limits(tx, goal, replace(goals.limits_of(tx, goal), **limits))
    columns: dict[str, Any] = {
        key: given.pop(key) for key in ("max_turns", "stall_after") if key in given
    }
    columns["period"] = given.pop("window", goal.period)
    if make_request(given).agent and not (config := load_user_config(home)).fleet.temporal:
        choose_agent(config, given["agent"])
    needs_prices = goal.terms.needs_prices or "usd" in limits
    terms = replace(goal.terms, options=over(goal.terms.options, given), needs_prices=needs_prices)
    goals.update(tx, name, **columns, terms=msgspec.json.encode(terms).decode())
