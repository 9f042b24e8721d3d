import click

from signoff.app import outbox
from signoff.cli import options
from signoff.cli.outbox import describe
from signoff.cli.output import answer, say
from signoff.config.home import find_home


@click.command("send")
@click.argument("channel")
@click.argument("text")
@options.text("--key", metavar="KEY", help="The same key twice is one message.")
@options.text("--thread", metavar="ID", help="A thread; on a forge, the issue's number.")
@click.option("--queue", is_flag=True, help="Store it, and do not send it yet.")
@options.as_json
def command(
    channel: str, text: str, key: str | None, thread: str | None, queue: bool, as_json: bool
) -> int:
    """Send TEXT to a channel, exactly once.

    It exits 1 if the message is stored but not yet delivered. A TEXT of - is read from standard
    input.

    \b
    Example:
      signoff send team "The release is out" --key release-1.4
    """
    text = options.text_or_stdin(text)
    message, problem = outbox.send(find_home(), channel, text, key, thread, only_queue=queue)
    if problem:
        say(problem, err=True, color="yellow")
    answer(message, as_json, describe(message))
    return 0 if queue or message["state"] == "delivered" else 1
