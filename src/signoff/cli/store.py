import click

from signoff.app import storage
from signoff.cli import options
from signoff.cli.output import answer
from signoff.config.home import find_home


@click.group("store")
def command() -> None:
    """Where jobs, goals and messages are kept.

    \b
    Example:
      signoff store migrate --to postgresql://signoff@db.example/signoff
    """


@command.command()
@options.as_json
def status(as_json: bool) -> None:
    """Say which store is in use, and why.

    \b
    Example:
      signoff store status
    """
    choice = storage.store_in_use(find_home())
    answer(
        choice, as_json, f"{choice.backend}: {choice.location} (epoch {choice.epoch})", choice.why
    )


@command.command()
@click.option("--to", "url", required=True, metavar="sqlite|URL", help="The store to move to.")
@options.as_json
def migrate(url: str, as_json: bool) -> None:
    """Move everything to another store. If it is interrupted, run it again.

    \b
    Example:
      signoff store migrate --to postgresql://signoff@db.example/signoff
    """
    store, rows = storage.move_to(find_home(), url)
    step = "Have `[store] url` in your config.toml, and SIGNOFF_STORE if you set it, name it too."
    words = f"{store} owns your data; {rows:,} rows were moved."
    answer({"store": store, "rows": rows}, as_json, words, step)
