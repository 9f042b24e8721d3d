"""A goal's rules against a plain model of them, and its two reads against each other."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest

from signoff.errors import Unavailable
from signoff.goals import claims, gates, todos
from signoff.goals import goal as goals
from signoff.goals.status import read_status
from signoff.store import gates as stored_gates
from signoff.store.budgets import Limits

TURNS, WINDOW, STALL = 6, 100, 4


class Model:
    def __init__(self, tx, name, rng):
        self.tx, self.name, self.rng = tx, name, rng
        self.todos, self.gates, self.turns, self.claims = {}, {}, [], []
        self.paused, self.idle, self.jobs = False, 0, 40
        limits = {"max_turns": TURNS, "period": WINDOW, "stall_after": STALL}
        goals.create(tx, goals.Goal(name, "", "/", goals.Terms(), **limits), Limits())

    def expected(self):
        unclosed = [todo for todo in self.todos.values() if todo.state != "closed"]
        whole = {(gate.state, gate.stall) for gate in self.gates.values() if gate.blocks is None}
        for reason, applies in [
            ("paused", self.paused),
            ("empty", not self.todos),
            ("done", not unclosed),
            ("throttled", sum(at > self.tx.now - WINDOW for at in self.turns) >= TURNS),
            ("exhausted", not self.jobs),
            ("blocked", any(state == "rejected" for state, _ in whole)),
            ("stalled", ("open", True) in whole),
            ("gated", ("open", False) in whole),
        ]:
            if applies:
                return reason, None
        found = {
            todo.id: self.standing(todo) for todo in sorted(unclosed, key=lambda t: t.priority)
        }
        reason = next(
            r for r in ("ready", "gated", "waiting", "busy", "blocked") if r in found.values()
        )
        return reason, next((id for id in found if found[id] == "ready"), None)

    def standing(self, todo):
        states = {gate.state for gate in self.gates.values() if todo.id in (gate.blocks or ())}
        taken = [other.scope for other in self.todos.values() if other.state == "claimed"]
        for standing, applies in [
            ("busy", todo.state == "claimed"),
            ("later", any(self.todos[other].state != "closed" for other in todo.after)),
            ("blocked", "rejected" in states),
            ("gated", "open" in states),
            ("waiting", todo.start > self.tx.now),
            (
                "busy",
                any(
                    todo.scope
                    and s
                    and s[0] == todo.scope[0]
                    and ("a" in (s, todo.scope) or s == todo.scope)
                    for s in taken
                ),
            ),
        ]:
            if applies:
                return standing
        return "ready"

    def some(self, items, most=2):
        return self.rng.sample(list(items), min(len(items), self.rng.randint(0, most)))

    def add(self):
        rng = self.rng
        todo = SimpleNamespace(
            priority=rng.randint(1, 3), after=self.some(self.todos), state="open"
        )
        todo.scope = rng.choice(["", "", "a", "a/x", "a/y", "b"])
        todo.start = self.tx.now + rng.choice([0, 0, 30])
        given = {"priority": todo.priority, "after": todo.after, "not_before": todo.start}
        todo.id = todos.add(
            self.tx, self.name, "x", scopes=[todo.scope] * bool(todo.scope), **given
        ).id
        self.todos[todo.id] = todo

    def claim(self):
        if not (wanted := self.expected()[1]):
            with pytest.raises(Unavailable):
                claims.claim(self.tx, self.name)
            return
        self.claims.append(taken := claims.claim(self.tx, self.name, ttl=20))
        assert taken.id == wanted
        todo = self.todos[wanted]
        todo.state, todo.lease, todo.expires = "claimed", taken.lease, self.tx.now + 20
        self.turns.append(self.tx.now)

    def end(self):
        for taken in self.some(self.claims[-3:]):
            todo, how = self.todos[taken.id], self.rng.choice([claims.done, claims.release])
            if (todo.state, todo.lease) != ("claimed", taken.lease):
                with pytest.raises(Unavailable):
                    how(self.tx, taken.id, taken.lease)
                continue
            how(self.tx, taken.id, taken.lease)
            if how is claims.done:
                todo.state, self.idle = "closed", 0
            else:
                self.end_idly(todo)

    def end_idly(self, todo):
        todo.state, self.idle = "open", self.idle + 1
        if self.idle >= STALL and all(
            g.state == "approved" for g in self.gates.values() if g.stall
        ):
            self.gates[len(self.gates)] = SimpleNamespace(
                id=None, state="open", blocks=None, stall=True
            )

    def wait(self):
        self.tx.now += self.rng.choice([5, 25, 60])
        for todo in self.todos.values():
            if todo.state == "claimed" and todo.expires <= self.tx.now:
                self.end_idly(todo)

    def ask(self):
        blocks = self.some(self.todos) or None if self.rng.random() < 0.2 else self.some(self.todos)
        gate = gates.open_gate(self.tx, self.name, "?", blocks)
        self.gates[len(self.gates)] = SimpleNamespace(
            id=gate.id, state="open", blocks=blocks, stall=False
        )

    def answer(self):
        claims.tidy(self.tx, self.name)
        for gate in self.some([g for g in self.gates.values() if g.state != "approved"], 3):
            stored = reversed(stored_gates.newest(self.tx, self.name, 10**6))
            stalls = [each for each in stored if each.kind == "stall" and each.state != "approved"]
            gate.id = gate.id or stalls[0].id
            gate.state = (
                "open"
                if gate.state == "rejected"
                else self.rng.choice(["approved"] * 2 + ["rejected"])
            )
            gates.answer(self.tx, gate.id, gate.state)
            self.idle *= not (gate.stall and gate.state == "approved")

    def steer(self):
        self.paused, self.jobs = self.rng.random() < 0.15, 40 * (self.rng.random() > 0.15)
        goals.update(self.tx, self.name, state="paused" if self.paused else "active")
        goals.set_limits(self.tx, goals.find(self.tx, self.name), Limits(jobs=self.jobs))


def test_the_rules_hold_and_both_reads_agree(store):
    reasons = Counter()
    for seed in range(12):
        with store.transaction() as tx:
            tx.now = float(int(tx.now))
            model = Model(tx, f"g{seed}", rng := random.Random(seed))
            steps = [
                model.add,
                model.claim,
                model.end,
                model.wait,
                model.ask,
                model.answer,
                model.steer,
            ]
            for step in rng.choices(
                steps, [1 + seed % 3, 9, 4 + seed % 4 * 2, 3, 1, 2, 1], k=70
            ) + rng.choices(steps, [0, 3, 3, 1, 0, 2, 1], k=50):
                step()
                decision = goals.decision(tx, model.name)
                card = read_status(tx, model.name).goals[0]
                assert (decision["reason"], (decision["todo"] or {}).get("id")) == model.expected()
                assert {key: getattr(card, key) for key in decision} == decision
                assert card.warnings == decision.get("warnings", [])
                reasons[decision["reason"]] += 1
    assert len(reasons) == 11, reasons
