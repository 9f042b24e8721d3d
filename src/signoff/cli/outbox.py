from typing import Any

import click

from signoff.app import outbox
from signoff.cli import options
from signoff.cli.output import answer, one_line, say
from signoff.config.home import find_home
from signoff.words import headline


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
    found = outbox.newest(find_home(), limit)
    lines = [describe(each) for each in found] or ["There are none."]
    answer(found, as_json, *lines)


@command.command()
@options.as_json
def flush(as_json: bool) -> int:
    """Send what is due. Exit 0 if every message is then delivered.

    \b
    Example:
      signoff outbox flush
    """
    left, problems = outbox.flush(find_home())
    for problem in problems:
        say(one_line(problem), err=True, color="yellow")
    lines = [describe(each) for each in left] or ["Every message is delivered."]
    answer({"undelivered": left, "problems": problems}, as_json, *lines)
    return 1 if left or problems else 0


@command.command()
@click.argument("message", required=False, shell_complete=options.ids("message"))
@click.option("--all", "every", is_flag=True, help="Every message that is parked or has failed.")
@options.as_json
def retry(message: str | None, every: bool, as_json: bool) -> None:
    """Release a parked message, for the next flush to send.

    \b
    Example:
      signoff outbox retry m7
      signoff outbox retry --all
    """
    if every == (message is not None):
        raise click.UsageError("Name one message, or pass `--all`.", click.get_current_context())
    if message is None:
        released = outbox.retry_all(find_home())
        answer(released, as_json, *([describe(each) for each in released] or ["None has failed."]))
        return
    found = outbox.retry(find_home(), message)
    answer(found, as_json, describe(found))


@command.command()
@click.argument("message", shell_complete=options.ids("message"))
@options.as_json
def drop(message: str, as_json: bool) -> None:
    """Give up on a message, which frees those behind it in its thread.

    \b
    Example:
      signoff outbox drop m7
    """
    found = outbox.drop(find_home(), message)
    answer(found, as_json, describe(found))


def describe(message: dict[str, Any]) -> str:
    """A message in one line, with its receipt or its error."""
    state = message["state"]
    detail = message["receipt"] if state == "delivered" else message["error"]
    line = f"{message['id']}  {state:<9}  {message['channel']}  {headline(message['text'], 40)}"
    return one_line(f"{line}  ({detail})" if detail else line)
