"""Setting a goal's limits, and the options of its jobs and todos."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from signoff.admission.request import (
    ALTERNATIVES,
    make_request,
    over,
    with_full_paths,
    without_blanks,
)
from signoff.config.home import Home
from signoff.config.toml import suggest
from signoff.config.user import load_user_config
from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals.goal import Goal
from signoff.store.db import Transaction
from signoff.store.owner import open_store

EVIDENCE = {
    "examiner",
    "reviewer",
    "wanted_examiner",
    "wanted_reviewer",
    "must",
    "extra_must",
    "hidden",
}


def configure(home: Home, tx: Transaction, name: str, given: dict[str, Any]) -> None:
    """Apply a person's settings to a goal. What is None in `given` stays as it is."""
    goal = goals.find(tx, name)
    given = {key: value for key, value in given.items() if value is not None}
    limits = {unit: given.pop(unit) for unit in ("jobs", "usd", "hours") if unit in given}
    goals.set_limits(tx, goal, replace(goals.limits_of(tx, goal), **limits))
    columns: dict[str, Any] = {
        key: given.pop(key) for key in ("max_turns", "stall_after") if key in given
    }
    columns["period"] = given.pop("window", goal.period)
    _require_agent(home, make_request(given)["agent"])
    needs_prices = goal.terms.needs_prices or "usd" in limits
    terms = replace(goal.terms, options=over(goal.terms.options, given), needs_prices=needs_prices)
    if given.keys() & EVIDENCE:
        _require_evidence(home, replace(goal, terms=terms), given)
    goals.update(tx, name, **columns, terms=terms)


def todo_options(home: Home, goal: str, given: dict[str, Any]) -> dict[str, Any]:
    """The options to store with a new todo of `goal`.

    They are checked now, while whoever gave them is there to correct them.
    """
    options = with_full_paths(without_blanks(given), Path.cwd())
    request = make_request(options)
    for one, other in ALTERNATIVES:
        if one in options and other in options:
            raise SignoffError("usage", f"Give either `--{one}` or `--{other}`, and not both.")
    _require_agent(home, request["agent"])
    check = request["check"] or request["extra_check"]
    if request["role"] or check:
        _require_configured(home, _find(home, goal), request["role"], check)
    if options.keys() & EVIDENCE:
        _require_evidence(home, _find(home, goal), options)
    return options


def _find(home: Home, name: str) -> Goal:
    with open_store(home) as store, store.reading() as tx:
        return goals.find(tx, name)


def _require_evidence(home: Home, goal: Goal, given: dict[str, Any]) -> None:
    from signoff.admission.ahead import require_usable_evidence  # late: it is slow to import

    require_usable_evidence(home, goal, given)


def _require_agent(home: Home, name: str | None) -> None:
    """Refuse an unknown agent. In a fleet, only the workers know which agents there are."""
    if not name:
        return
    from signoff.jobs.sites.choose import choose_site  # late: most todos name no agent

    config = load_user_config(home)
    choose_site(config).choose_agent(config, name)


def _require_configured(home: Home, goal: Goal, role: str | None, check: str | None) -> None:
    """Refuse a role or a check that the settings for the goal's jobs do not have."""
    from signoff.admission.roles import choose_role  # late: the planner is slow to import
    from signoff.admission.start import goal_planner

    project, roles = goal_planner(home, goal, {}).users_side()
    if role:
        choose_role(roles, role)
    if check and check not in project.checks:
        message = f"No check is named `{check}`. {suggest(check, project.checks)}"
        raise SignoffError("unknown-check", message.strip())
