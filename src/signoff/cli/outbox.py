import time

import click

from signoff.app.desk import at_desk, release_message
from signoff.cli import options
from signoff.cli.output import answer, one_line, say
from signoff.config.home import find_home
from signoff.delivery import sender
from signoff.store import outbox
from signoff.store.db import Row
from signoff.store.outbox import Message
from signoff.store.owner import open_store
from signoff.words import headline, iso

WAITING = "SELECT 'm' || number AS id FROM messages WHERE state IN ('pending', 'parked') LIMIT 100"
message = click.argument("message", shell_complete=options.ids(WAITING))
OTHERS_SECONDS = 2


@click.group("outbox")
def command() -> None:
    """Messages, and whether they have arrived.

    \b
    Example:
      signoff outbox list
      signoff outbox retry m7 && signoff outbox flush
    """


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 10**9), default=10_000, help="The newest N.")
@options.as_json
def list_messages(limit: int, as_json: bool) -> None:
    """List messages, oldest first.

    \b
    Example:
      signoff outbox list --limit 20
    """
    with at_desk(find_home(), write=False) as tx:
        found = outbox.newest(tx, limit)[::-1]
    answer(list(map(view, found)), as_json, *map(describe, found) if found else ["There are none."])


@command.command()
@options.as_json
def flush(as_json: bool) -> int:
    """Send what is due. Exit 0 if every message is then delivered.

    \b
    Example:
      signoff outbox flush
    """
    problems = sender.flush(home := find_home(), patient=True)
    deadline = time.monotonic() + OTHERS_SECONDS
    with open_store(home) as store:
        while True:  # another sender may be in the middle of one
            with store.reading() as tx:
                left = outbox.undelivered(tx, 100)
            if all(each.state != "sending" for each in left) or time.monotonic() > deadline:
                break
            time.sleep(0.1)
    for problem in problems:
        say(one_line(problem), err=True, color="yellow")
    result = {"undelivered": list(map(view, left)), "problems": problems}
    answer(result, as_json, *map(describe, left) if left else ["Every message is delivered."])
    return 1 if left or problems else 0


@command.command()
@message
@options.as_json
def retry(message: str, as_json: bool) -> None:
    """Release a parked message, for the next flush to send.

    \b
    Example:
      signoff outbox retry m7
    """
    with at_desk(find_home()) as tx:
        found = outbox.release(tx, message, "pending")
    answer(view(found), as_json, describe(found))


@command.command()
@message
@options.as_json
def drop(message: str, as_json: bool) -> None:
    """Give up on a message, which frees those behind it in its thread.

    \b
    Example:
      signoff outbox drop m7
    """
    found = release_message(find_home(), message, "dropped")
    answer(view(found), as_json, describe(found))


def view(message: Message) -> Row:
    names = ("id", "key", "state", "attempts", "channel", "thread", "text", "receipt", "error")
    due = iso(message.due) if message.state == "pending" else None
    times = {"due_at": due, "created_at": iso(message.created_at)}
    return {name: getattr(message, name) for name in names} | times


def describe(message: Message) -> str:
    detail = message.receipt if message.state == "delivered" else message.error
    line = f"{message.id}  {message.state:<9}  {message.channel}  {headline(message.text, 40)}"
    return one_line(f"{line}  ({detail})" if detail else line)
