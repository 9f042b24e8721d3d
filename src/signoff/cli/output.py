"""Printing. Text from users and agents never reaches a terminal as control codes."""

import json
import os
import sys
from collections.abc import Iterable

import click
import msgspec

from signoff.text import for_display
from signoff.words import few


def one_line(text: str) -> str:
    return for_display(text).replace("\n", "\\n")


def say(text: str = "", *, err: bool = False, color: str | None = None, nl: bool = True) -> None:
    text = for_display(text)
    if color and not os.environ.get("NO_COLOR"):
        text = click.style(text, fg=color, bold=True)
    encoding = (sys.stderr if err else sys.stdout).encoding
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err, nl=nl)


def remark(text: str) -> None:
    """Print to standard error, so that it stays out of a script's results."""
    say(text, err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))


def answer(value: object, as_json: bool, *lines: str) -> None:
    """Print `value` as JSON if that was asked for, or else print the lines."""
    if as_json:
        print_json(value)
    else:
        say("\n".join(lines))


def print_fields(fields: Iterable[tuple[str, list[str]]], most: int = 10) -> None:
    for label, values in fields:
        for number, value in enumerate(few([value for value in values if value], most)):
            say(f"  {'' if number else label:<11}{one_line(value)}")


def decision_lines(action: str, by: str | None, at: str | None, note: str | None) -> list[str]:
    """Who decided what and when, with the whole note below."""
    words = [action.replace("-", " "), by and f"by {by}", at and f"at {at}"]
    quoted = [f"| {line}" for line in note.split("\n")] if note else []
    return [" ".join(filter(None, words)), *quoted]


def start_logging() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("signoff").setLevel(logging.INFO)
