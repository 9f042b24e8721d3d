"""Goals in the terminal."""

from collections import Counter
from collections.abc import Iterator

from signoff.cli.output import decision_lines, one_line, print_fields, say
from signoff.goals.status import Attention, Card, Spend, Status
from signoff.goals.todos import CLOSED
from signoff.store.db import Row
from signoff.words import few, headline

COLORS = {"ready": "cyan", "busy": "cyan", "done": "green", "stalled": "red", "blocked": "red"}


def print_status(status: Status) -> None:
    print_attention(status.attention)
    for worker in status.workers:
        load = f"{len(worker.jobs)} of {worker.max_jobs} jobs, with {', '.join(worker.agents)}"
        say(one_line(f"Worker {worker.name} is {worker.state}: {load}."))
    for watch in status.watches:
        threads = few([f"{slug} {state}" for slug, state in watch["threads"].items()], 10)
        poll = f"Watch {watch['name']} was last polled at {watch['polled_at']}."
        say(one_line(f"{poll} {', '.join(threads)}").strip())
    for card in status.goals:
        say()
        print_card(card)


def print_attention(attention: list[Attention]) -> None:
    if attention:
        say("Needs you", color="yellow")
    else:
        say("Nothing needs you.")
    for item in attention:
        place = " ".join(filter(None, [item.goal, item.id]))
        prefix = f"{place}: " if place else ""
        is_question = item.kind in ("gate", "stalled")
        first, *rest = item.text.split("\n") if is_question else [item.text[:400]]
        say(f"  {item.kind:<11}{prefix}{one_line(first)}")
        for line in rest:
            say(f"  {'':<11}| {one_line(line)}".rstrip())
        if item.holds_back:
            say(f"  {'':<11}It holds back {item.holds_back}.")
        if item.next:
            say(f"  {'':<11}{item.next}")
        if item.kind == "failed":
            say(f"  {'':<11}signoff todo drop {item.id}")


def status_line(status: Status) -> str:
    reasons = Counter(card.reason for card in status.goals)
    parts = [f"{n} {reason}" for reason, n in reasons.most_common(3)]
    if len(status.goals) == 1:
        parts = [f"{card.name} {card.reason} {_closed(card)}" for card in status.goals]
    if status.running:
        parts.insert(0, f"{status.running} running")
    count = len(status.attention)
    if count:
        parts.insert(0, f"{count} {'needs' if count == 1 else 'need'} you")
    return ", ".join(parts) or "no goals"


def print_heading(card: Card) -> None:
    say(f"{card.reason.upper():<9}", color=COLORS.get(card.reason, "yellow"), nl=False)
    say(f"  {card.name}  {_closed(card)}  {headline(card.objective)}".rstrip())


def print_card(card: Card) -> None:
    print_heading(card)
    print_fields(_fields(card))


def print_details(details: Row) -> None:
    todos = [_todo_line(todo) for todo in details["todos"]]
    gates = [line for gate in details["gates"] for line in _gate_lines(gate)]
    notes = [note["text"] for note in details["notes"]]
    print_fields([("Todos", todos)], 100)
    print_fields([("Gates", gates)], len(gates))
    print_fields([("Notes", notes)], 100)


def _gate_lines(gate: Row) -> list[str]:
    """The whole question, what waits for it, and every answer."""
    first, *rest = gate["question"].split("\n")
    more = [f"| {line}".rstrip() for line in rest]
    if gate["holds_back"]:
        more.append(f"It holds back {gate['holds_back']}.")
    for each in gate["history"]:
        more += decision_lines(each["action"], each["by"], each["at"], each["note"])
    return [f"{gate['id']:<5} {gate['state']:<8} {first}", *(f"{'':<15}{line}" for line in more)]


def _todo_line(todo: Row) -> str:
    line = f"{todo['id']:<5} {todo['state']:<8} p{todo['priority']}  {headline(todo['text'])}"
    if todo["after"]:
        line += f" (after {', '.join(todo['after'])})"
    if todo["waits_until"]:
        line += f" (waits until {todo['waits_until']})"
    return line


def _fields(card: Card) -> Iterator[tuple[str, list[str]]]:
    limits, spent = card.limits, card.spent
    usd = "an unknown part" if spent.usd is None else f"${spent.usd:.2f}"
    unknown = f" ({card.unpriced_jobs} of unknown cost)" if card.unpriced_jobs and spent.usd else ""
    amounts = f"{usd} of ${limits.usd:g}{unknown}, {spent.hours:.1f} of {limits.hours:g} hours"
    yield "Warning", card.warnings
    yield "Progress", [", ".join(f"{n} {state}" for state, n in card.progress.items())]
    yield "Next", [f"{card.todo['id']} {headline(card.todo['text'])}"] if card.todo else []
    yield "Wakes", [card.wake_at or ""]
    yield "Spent", [f"{spent.jobs} of {limits.jobs} jobs, {amounts}"]
    yield "By agent", [f"{name}: {_spend(spend)}" for name, spend in card.by_agent.items()]
    yield "Claimed", [_lease(lease) for lease in card.leases]
    yield "Evidence", [card.last_evidence or ""]
    ready = " (ready to promote)" if card.ready_to_promote else ""
    yield "Branch", [f"{card.branch or ''}{ready}"]
    yield "Target", [_target(card)] if card.target else []


def _target(card: Card) -> str:
    if card.updating:
        return f"{card.target} (job {card.updating} is taking it in)"
    if card.merged:
        return f"{card.target} (it has all of the work)"
    return f"{card.target} (it has moved on)" if card.behind else str(card.target)


def _spend(spend: Spend) -> str:
    usd = "cost unknown" if spend.usd is None else f"${spend.usd:.2f}"
    jobs = "1 job" if spend.jobs == 1 else f"{spend.jobs} jobs"
    return f"{jobs}, {usd}, {spend.hours:.1f} hours"


def _lease(lease: Row) -> str:
    holder = f"by job {lease['job']}" if lease["job"] else f"until {lease['expires_at']}"
    return f"{lease['todo']} {holder}"


def _closed(card: Card) -> str:
    """How many of the goal's todos are closed, like `3/5`."""
    return f"{sum(card.progress.get(state, 0) for state in CLOSED)}/{sum(card.progress.values())}"
