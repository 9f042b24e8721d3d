"""A goal's terms, limits and notes. Only this module writes the tables of goals and notes."""

import re

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from signoff.config.toml import suggest
from signoff.errors import Declined, SignoffError
from signoff.git.repo import short_name
from signoff.goals.decision import read_decision
from signoff.store import budgets
from signoff.store.budgets import Limits
from signoff.store.db import Row, Transaction
from signoff.words import DAY

NAME = re.compile(r"(?!.*\.\.)[A-Za-z0-9](?:[\w.-]{0,62}\w)?(?<!\.lock)", re.ASCII)
MAX_TEXT_BYTES = 100_000
STALL_AFTER = 8
AS_JSON = ("terms", "standing", "last_update")


class Terms(Struct, frozen=True, omit_defaults=True):
    """How a goal's todos become jobs."""

    # The target: the branch that the goal is for. Its checks apply, and the goal follows it.
    base: str = "HEAD"
    base_name: str = ""  # a watch sets `base` to a commit, and this to the branch that has it
    folder: str = ""  # where the goal was made, relative to the repository's root
    options: dict[str, str | float | bool] = {}  # as for any job: agent, test and the like
    manual: bool = False  # someone's own loop works it, so `serve` does not
    needs_prices: bool = False  # its dollar limit was chosen, so an unpriced API key is refused
    lands_review: bool = False  # work that needs review lands without waiting at a gate
    budgets: tuple[str, ...] = ()  # other budgets that its jobs are charged to
    watch: tuple[str, str] | None = None  # the watch and the thread that made it, if any
    quiet: bool = False  # its jobs send no news, because its watcher reports them


class Refs(Struct, frozen=True):
    """The commits that a goal's standing depends on."""

    tip: str | None = None  # the stored one
    branch: str | None = None
    target: str | None = None


class Standing(Struct, frozen=True):
    """How a goal stood to its target at the last look."""

    seen: Refs = Refs()
    tip: str | None = None  # with any commits that a person has added
    since: str | None = None  # the newest commit of the work that the target has
    is_behind: bool = False  # it has work, and that lacks some of the target
    merged_tip: str | None = None  # its last tip, if all of that is in the target
    machine: str | None = None  # the one that last found its folder
    trouble: str | None = None  # why the look failed, in which case the rest is older
    mend: str | None = None  # the command that ends the trouble

    @property
    def is_merged(self) -> bool:
        return bool(self.merged_tip)


class Update(Struct, frozen=True):
    """A job that set out to merge a goal's target into its work."""

    job: str
    tip: str
    target: str
    turn: int  # how many turns the goal had taken by then
    in_a_row: int  # how many updates have held up a todo since the last turn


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
    idle_turns: int = 0  # turns that have ended since a todo was last done
    tip: str | None = None  # the newest commit that has landed
    published: str | None = None  # where its branch was last seen; it lags while checked out
    checked: str | None = None  # the last tip of which all of the work has been judged
    checked_on: str | None = None  # the commit of the target that it was judged on
    standing: Standing = Standing()
    last_update: Update | None = None
    problem: str | None = None  # why its next job could not start
    created_at: float = 0

    @property
    def branch(self) -> str:
        return f"signoff/goal/{self.name}"

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def target_name(self) -> str:
        return self.terms.base_name or short_name(self.terms.base)

    @property
    def takes_in(self) -> bool:
        """Whether Signoff merges the target into its branch.

        A stored base such as `HEAD~1` moves with the user's checkout, and is no branch to follow.
        """
        is_relative = re.match(r"(HEAD|@)(?![\w/.-])", self.terms.base)
        return not (self.terms.manual or is_relative)

    @property
    def needs_a_look(self) -> bool:
        """Whether work has landed since its standing was found."""
        return self.standing.seen.tip != self.tip and not self.standing.trouble

    @property
    def is_proven(self) -> bool:
        """Whether the judge has accepted all of its work on the target, as of the last look."""
        standing = self.standing
        is_current = bool(self.checked) and not (self.needs_a_look or standing.trouble)
        return is_current and (self.checked, self.checked_on) == (
            standing.tip,
            standing.seen.target,
        )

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
    tx.insert("goals", **_columns(asdict(goal)))
    set_limits(tx, goal, limits)
    return goal


def find(tx: Transaction, name: str) -> Goal:
    goal = lookup(tx, name)
    if goal:
        return goal
    names = [row["name"] for row in tx.rows("SELECT name FROM goals LIMIT 20")]
    fix = suggest(name, names) or "Make one with `signoff goal new NAME`."
    raise SignoffError("unknown-goal", f"There is no goal `{name}`. {fix}")


def lookup(tx: Transaction, name: str) -> Goal | None:
    """Like `find`, but None if there is no such goal."""
    row = tx.row("SELECT * FROM goals WHERE name = :name", name=name)
    return _goal(row) if row else None


def every(tx: Transaction) -> list[Goal]:
    return [_goal(row) for row in tx.rows("SELECT * FROM goals ORDER BY created_at, name")]


def unfinished(tx: Transaction) -> list[Goal]:
    sql = "SELECT * FROM goals WHERE state <> 'finished' ORDER BY created_at, name"
    return [_goal(row) for row in tx.rows(sql)]


def followed(tx: Transaction) -> list[Goal]:
    """The goals whose standing matters: all but those that have ended with no work to offer."""
    sql = """
        SELECT * FROM goals
        WHERE state <> 'finished' OR (checked IS NOT NULL AND terms NOT LIKE :of_a_watch)
    """
    return [_goal(row) for row in tx.rows(sql, of_a_watch='%"watch":[%')]


def lagging(tx: Transaction) -> list[Goal]:
    """The goals whose branches have not yet been moved to the work that has landed."""
    sql = "SELECT * FROM goals WHERE tip <> COALESCE(published, '') ORDER BY created_at, name"
    return [_goal(row) for row in tx.rows(sql)]


def with_work(tx: Transaction) -> list[Goal]:
    """The goals that have a todo which is open, claimed or in review, or a target to take in."""
    sql = """
        SELECT * FROM goals
        WHERE name IN (SELECT goal FROM todos WHERE state IN ('open', 'claimed', 'review'))
            OR (state = 'active' AND standing LIKE :behind)
        ORDER BY created_at, name
    """
    return [_goal(row) for row in tx.rows(sql, behind='%"is_behind":true%')]


def newest_names(tx: Transaction, most: int) -> list[str]:
    rows = tx.rows("SELECT name FROM goals ORDER BY created_at DESC LIMIT :most", most=most)
    return [row["name"] for row in rows]


def decision(tx: Transaction, name: str, only: int | None = None) -> Row:
    """Whether the goal should take a turn now. `only` asks about the todo with that number."""
    found = read_decision(tx.rows, name, tx.now, only)
    if found is None:
        find(tx, name)  # raises the error for an unknown goal
    assert found
    return found


def update(tx: Transaction, name: str, **values: object) -> None:
    tx.update("goals", {"name": name}, _columns(values))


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
    text = checked_text(text, "note")
    number = tx.next_number("notes")
    tx.insert("notes", number=number, goal=find(tx, name).name, text=text, at=tx.now)


def latest_notes(tx: Transaction, name: str, most: int) -> list[Row]:
    """The goal's last notes, oldest first, each with its `text` and the time `at`."""
    sql = "SELECT text, at FROM notes WHERE goal = :goal ORDER BY number DESC LIMIT :most"
    return tx.rows(sql, goal=name, most=most)[::-1]


def require_unfinished(goal: Goal) -> Goal:
    if goal.state == "finished":
        message = f"The goal `{goal.name}` is finished. `signoff goal resume` opens it again."
        raise SignoffError("goal-finished", message)
    return goal


def checked_text(text: str, required_as: str) -> str:
    """The text, stripped, if it is within the size limit.

    `required_as` is what to call it in the error if it is empty. With "", it may be empty.
    """
    if required_as and not text.strip():
        raise SignoffError("usage", f"The {required_as} is empty. Say something.")
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        message = "That text is over the limit of 100 KB. Put the long part in a file, and name it."
        raise SignoffError("text-too-large", message)
    return text.strip()


def _columns(values: Row) -> Row:
    records = {key: values[key] for key in AS_JSON if values.get(key) is not None}
    return values | {key: msgspec.json.encode(each).decode() for key, each in records.items()}


def _goal(row: Row) -> Goal:
    plain = {key: value for key, value in row.items() if key not in AS_JSON}
    records = {key: msgspec.json.decode(row[key]) for key in AS_JSON if row[key]}
    return msgspec.convert(plain | records, Goal)
