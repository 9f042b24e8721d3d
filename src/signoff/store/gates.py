"""Stored gates, and the todos that each blocks. Their rules are in `goals/gates.py`."""

from typing import Literal

from msgspec import Struct

from signoff.store.db import Row, Transaction, numbered
from signoff.store.jobs import Lease

Kind = Literal["question", "review", "stall", "publish"]


class Gate(Struct, frozen=True):
    number: int
    goal: str
    kind: Kind
    question: str
    whole: int  # 1 if it blocks the whole goal
    job: str | None  # the job whose work is under review, or whose agent asks
    round: int | None  # of that job
    state: str  # open, approved, rejected or withdrawn
    answer: str | None  # the latest note; `decisions.py` has all of them
    opened_at: float

    @property
    def id(self) -> str:
        return f"g{self.number}"

    @property
    def is_agents_question(self) -> bool:
        return self.kind == "question" and bool(self.job)


def add(
    tx: Transaction,
    goal: str,
    kind: Kind,
    question: str,
    job: Lease | None,
    blocks: set[int] | None,
) -> int:
    """Store an open gate, and return its number. With None for `blocks`, it blocks the goal."""
    number = tx.next_number("gates")
    tx.insert(
        "gates",
        number=number,
        goal=goal,
        kind=kind,
        question=question,
        whole=int(blocks is None),
        job=job.job if job else None,
        round=job.round if job else None,
        state="open",
        opened_at=tx.now,
    )
    for todo in blocks or ():
        tx.insert("blocks", todo=todo, gate=number)
    return number


def set_answer(tx: Transaction, gate: Gate, state: str, note: str | None) -> None:
    tx.update("gates", {"number": gate.number}, {"state": state, "answer": note})


def withdraw_for_job(tx: Transaction, goal: str, job: str | None) -> None:
    """Withdraw the open gates that ask about this job's work."""
    tx.update("gates", {"goal": goal, "state": "open", "job": job}, {"state": "withdrawn"})


def withdraw_of_kind(tx: Transaction, goal: str | None, kind: Kind) -> None:
    """Withdraw the goal's open gates of one kind."""
    tx.update("gates", {"goal": goal, "kind": kind, "state": "open"}, {"state": "withdrawn"})


def withdraw_all(tx: Transaction, goal: str) -> None:
    """Withdraw every open gate of the goal."""
    tx.update("gates", {"goal": goal, "state": "open"}, {"state": "withdrawn"})


def lookup(tx: Transaction, gate_id: str) -> Gate | None:
    sql = "SELECT * FROM gates WHERE number = :number"
    return _gate(tx.row(sql, number=numbered("g", gate_id)))


def newest(tx: Transaction, goal: str, most: int) -> list[Gate]:
    """The goal's gates in any state, newest first."""
    sql = "SELECT * FROM gates WHERE goal = :goal ORDER BY number DESC LIMIT :most"
    return _gates(tx.rows(sql, goal=goal, most=most))


def unanswered(tx: Transaction, goal: str, most: int) -> list[Gate]:
    """The goal's open gates, oldest first."""
    sql = "SELECT * FROM gates WHERE goal = :goal AND state = 'open' ORDER BY number LIMIT :most"
    return _gates(tx.rows(sql, goal=goal, most=most))


def refused(tx: Transaction, goal: str, most: int) -> list[Gate]:
    """The goal's rejected gates that go on blocking, since they are about no job."""
    sql = """
        SELECT * FROM gates WHERE goal = :goal AND state = 'rejected' AND job IS NULL
        ORDER BY number DESC LIMIT :most
    """
    return _gates(tx.rows(sql, goal=goal, most=most))


def answerable_ids(tx: Transaction) -> list[str]:
    """The ids of all gates that can be answered or reopened."""
    rows = tx.rows("SELECT number FROM gates WHERE state IN ('open', 'rejected')")
    return [f"g{row['number']}" for row in rows]


def of_round(tx: Transaction, lease: Lease) -> Gate | None:
    """The gate that asks about this round of a job, answered or not."""
    sql = """
        SELECT * FROM gates WHERE job = :job AND round = :round AND state <> 'withdrawn'
        ORDER BY number DESC
    """
    return _gate(tx.row(sql, job=lease.job, round=lease.round))


def blocking(tx: Transaction, todo: int) -> list[Gate]:
    """The gates that name this todo and still hold it back."""
    sql = """
        SELECT gates.* FROM blocks JOIN gates ON gates.number = gate
        WHERE todo = :todo AND (state = 'open' OR state = 'rejected' AND job IS NULL) ORDER BY gate
    """
    return _gates(tx.rows(sql, todo=todo))


def publish_gate(tx: Transaction, goal: str | None) -> Gate | None:
    """The gate that asks whether the goal's branch may be pushed, answered or not."""
    sql = "SELECT * FROM gates WHERE goal = :goal AND kind = 'publish' AND state <> 'withdrawn'"
    return _gate(tx.row(sql, goal=goal))


def has_stall_gate(tx: Transaction, goal: str) -> bool:
    """Whether the goal is already held back because it stalled."""
    sql = """
        SELECT 1 FROM gates
        WHERE goal = :goal AND state IN ('open', 'rejected') AND whole = 1 AND kind = 'stall'
    """
    return bool(tx.row(sql, goal=goal))


def answered_for_todo(tx: Transaction, goal: str, todo: int) -> list[Gate]:
    """The gates that blocked this todo or its whole goal, and are no longer open, oldest first."""
    sql = """
        SELECT * FROM gates WHERE goal = :goal AND state <> 'open'
        AND (whole = 1 OR number IN (SELECT gate FROM blocks WHERE todo = :todo))
        ORDER BY number
    """
    return _gates(tx.rows(sql, goal=goal, todo=todo))


def reviews_before(tx: Transaction, todo: int) -> list[Gate]:
    """The approved reviews of the todos that this one waits for, oldest first."""
    sql = """
        SELECT gates.* FROM dependencies
        JOIN blocks ON blocks.todo = needs JOIN gates ON gates.number = gate
        WHERE dependencies.todo = :todo AND kind = 'review' AND state = 'approved' ORDER BY gate
    """
    return _gates(tx.rows(sql, todo=todo))


def has_later_steps(tx: Transaction, gate: Gate) -> bool:
    """Whether an open todo waits for one of those that the gate names."""
    sql = """
        SELECT 1 FROM blocks JOIN dependencies ON needs = blocks.todo
        JOIN todos ON todos.number = dependencies.todo WHERE gate = :gate AND state = 'open' LIMIT 1
    """
    return bool(tx.row(sql, gate=gate.number))


def held_back(tx: Transaction, gate: Gate) -> list[str]:
    """The ids of the unclosed todos that the gate names, and of all that wait for those."""
    sql = """
        WITH RECURSIVE held (number) AS (
            SELECT todo FROM blocks WHERE gate = :gate
            UNION SELECT todo FROM dependencies JOIN held ON needs = held.number
        )
        SELECT number FROM held JOIN todos USING (number)
        WHERE state NOT IN ('done', 'dropped') ORDER BY number
    """
    return [f"t{row['number']}" for row in tx.rows(sql, gate=gate.number)]


def blocked_ids(tx: Transaction, gate: Gate) -> list[str]:
    """The ids of the todos that the gate names."""
    rows = tx.rows("SELECT todo FROM blocks WHERE gate = :gate ORDER BY todo", gate=gate.number)
    return [f"t{row['todo']}" for row in rows]


def _gate(row: Row | None) -> Gate | None:
    return Gate(**row) if row else None


def _gates(rows: list[Row]) -> list[Gate]:
    return [Gate(**row) for row in rows]
