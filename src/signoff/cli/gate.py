import click

from signoff.app import gates
from signoff.app.decisions import Decided
from signoff.cli import options
from signoff.cli.decided import print_decided
from signoff.cli.output import answer
from signoff.config.home import find_home

gate = click.argument("gate", shell_complete=options.ids("gate"))
note = options.text("--note", help="More to tell the agents.")


@click.group("gate")
def command() -> None:
    """Questions that only a person may answer.

    \b
    Example:
      signoff gate open export "May the old format go?" --blocks t2
      signoff gate approve g1
    """


@command.command("open")
@options.goal
@click.argument("question")
@click.option("--blocks", multiple=True, metavar="TODO", help="[default: the whole goal]")
@options.as_json
def open_gate(goal: str, question: str, blocks: tuple[str, ...], as_json: bool) -> None:
    """Hold todos back until QUESTION is answered, and print the gate's id.

    \b
    Example:
      signoff gate open export "May the old format go?" --blocks t2
    """
    view = gates.ask(find_home(), goal, options.text_or_stdin(question), blocks)
    answer(view, as_json, view["id"])


@command.command()
@gate
@note
@options.as_json
def approve(gate: str, note: str | None, as_json: bool) -> None:
    """Release what a gate blocks. Reviewed work then lands, and an agent that asked carries on.

    \b
    Example:
      signoff gate approve g1 --note "Keep a reader for it"
    """
    _print(gates.approve(find_home(), gate, note), as_json)


@command.command()
@gate
@note
@options.as_json
def reject(gate: str, note: str | None, as_json: bool) -> None:
    """Keep what a gate blocks blocked.

    At a review or an agent's question, a note sends the work back to the agent. Without one, its
    todo waits for you to retry or drop it.

    \b
    Example:
      signoff gate reject g1
    """
    _print(gates.reject(find_home(), gate, note), as_json)


@command.command()
@gate
@options.as_json
def reopen(gate: str, as_json: bool) -> None:
    """Take a rejection back.

    \b
    Example:
      signoff gate reopen g1
    """
    _print(gates.reopen(find_home(), gate), as_json)


def _print(decided: Decided, as_json: bool) -> None:
    view = gates.read(find_home(), str(decided.gate))
    print_decided(decided, view, as_json=as_json)
