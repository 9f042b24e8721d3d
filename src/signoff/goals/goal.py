"""A goal: its terms, its limits, its notes and its branch."""

import re

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from signoff.config.toml import suggest
from signoff.errors import Declined, SignoffError
from signoff.goals.decision import read_decision
from signoff.store import budgets
from signoff.store.budgets import Limits
from signoff.store.db import Row, Transaction
from signoff.words import DAY

NAME = re.compile(r"(?!.*\.\.)[A-Za-z0-9](?:[\w.-]{0,62}\w)?(?<!\.lock)", re.ASCII)
MAX_TEXT_BYTES = 100_000
STALL_AFTER = 8


class Terms(Struct, frozen=True, omit_defaults=True):
    """How a goal's todos become jobs."""

    base: str = "HEAD"  # the branch that it is for: its checks, and its start until work has landed
    folder: str = ""  # where it was made, from the repository's root
    options: dict[str, str | float] = {}  # as for any job: agent, test, timeout and the like
    manual: bool = False  # someone's own loop works it, so `serve` does not
    needs_prices: bool = False  # its dollar limit was chosen, so an unpriced API key is refused
    lands_review: bool = False  # with no gate
    budgets: tuple[str, ...] = ()  # more scopes to charge
    watch: tuple[str, str] | None = None  # with its thread, if it is a ticket's or a chat's
    quiet: bool = False  # something else reports its jobs


class Goal(Struct, frozen=True):
    name: str
    objective: str
    root: str
    terms: Terms
    state: str = "active"
    max_turns: int | None = None
    period: float = DAY
    stall_after: int = STALL_AFTER
    turns: int = 0
    idle_turns: int = 0
    tip: str | None = None
    published: str | None = None
    checked: str | None = None
    problem: str | None = None
    created_at: float = 0

    @property
    def branch(self) -> str:
        return f"signoff/goal/{self.name}"

    @property
    def scope(self) -> str:
        return f"goal:{self.name}"


def create(tx: Transaction, goal: Goal, limits: Limits) -> Goal:
    if not NAME.fullmatch(goal.name):
        message = "A goal's name has up to 64 letters, digits, dots, dashes and underscores"
        raise SignoffError("bad-name", f"{message}, and must suit a branch, like `csv-export`.")
    if tx.row("SELECT 1 FROM goals WHERE lower(name) = :name", name=goal.name.lower()):
        message = f"The goal `{goal.name}` exists. See `signoff goal show`, or choose another name."
        raise SignoffError("goal-exists", message)
    goal = replace(goal, objective=checked_text(goal.objective, ""), created_at=tx.now)
    tx.insert("goals", **asdict(goal) | {"terms": msgspec.json.encode(goal.terms).decode()})
    set_limits(tx, goal, limits)
    return goal


def find(tx: Transaction, name: str) -> Goal:
    if goals := select(tx, "name = :name", name=name):
        return goals[0]
    names = [row["name"] for row in tx.rows("SELECT name FROM goals LIMIT 20")]
    fix = suggest(name, names) or "Make one with `signoff goal new NAME`."
    raise SignoffError("unknown-goal", f"There is no goal `{name}`. {fix}")


def select(tx: Transaction, where: str, **values: object) -> list[Goal]:
    rows = tx.rows(f"SELECT * FROM goals WHERE {where} ORDER BY created_at, name", **values)
    return [
        msgspec.convert(row | {"terms": msgspec.json.decode(row["terms"])}, Goal) for row in rows
    ]


def decision(tx: Transaction, name: str, only: int | None = None) -> Row:
    if (found := read_decision(tx.rows, name, tx.now, only)) is None:
        find(tx, name)
    assert found
    return found


def update(tx: Transaction, name: str, **values: object) -> None:
    tx.update("goals", {"name": name}, values)


def limits_of(tx: Transaction, goal: Goal) -> Limits:
    row = budgets.find(tx, goal.scope)
    return Limits(row["max_jobs"], row["max_usd"], row["max_hours"])


def set_limits(tx: Transaction, goal: Goal, limits: Limits, *, may_raise: bool = True) -> None:
    old = limits if may_raise else limits_of(tx, goal)
    for unit, value in asdict(limits).items():
        if not 0 <= value <= 10**9:
            raise SignoffError("usage", f"The limit on {unit} must be from 0 to a billion.")
        if value > getattr(old, unit):
            raise Declined(
                "cannot-raise",
                f"The limit on {unit} is {getattr(old, unit):g}, and an agent may only lower it. "
                f"Ask a person to run `signoff goal set {goal.name}`.",
            )
    budgets.set_limits(tx, goal.scope, limits)


def add_note(tx: Transaction, name: str, text: str) -> None:
    number, text = tx.next_number("notes"), checked_text(text, "note")
    tx.insert("notes", number=number, goal=find(tx, name).name, text=text, at=tx.now)


def require_unfinished(goal: Goal) -> Goal:
    if goal.state == "finished":
        message = f"The goal `{goal.name}` is finished. `signoff goal resume` opens it again."
        raise SignoffError("goal-finished", message)
    return goal


def checked_text(text: str, required_as: str) -> str:
    if required_as and not text.strip():
        raise SignoffError("usage", f"The {required_as} is empty. Say something.")
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        message = "That text is over the limit of 100 KB. Put the long part in a file, and name it."
        raise SignoffError("text-too-large", message)
    return text.strip()
