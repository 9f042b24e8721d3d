"""The command group, and the one place where errors become messages and exit codes."""

import importlib
import os
import sys
import tempfile
import traceback

import click

from signoff.cli.output import print_json, say
from signoff.errors import Interrupted, SignoffError, bug, explain

COMMANDS = [
    *("run", "check", "jobs", "show", "diff", "logs", "wait", "cancel", "resume", "apply", "demo"),
]
PIPE_CLOSED = 141


class Commands(click.Group):
    """Each command is loaded from its own file when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"signoff.cli.{cmd_name}").command
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="signoff")
def signoff() -> None:
    """Run coding agents unattended, and sign off only on work that is proven.

    Start with `signoff demo`.
    """


def run(argv: list[str]) -> int:
    if argv[:1] == ["--json"] and argv[1:]:
        argv = [argv[1], "--json", *argv[2:]]
    try:
        code: int | None = signoff.main(argv, "signoff", standalone_mode=False)
        return code or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (Exception, KeyboardInterrupt) as raised:
        error = _as_error(raised)
    if "--json" in argv:
        print_json({"error": {"code": error.code, "message": error.message}})
    else:
        say(error.message, err=True, color=None if error.code == "usage" else "red")
    return error.exit_code


def _as_error(raised: BaseException) -> SignoffError:
    if isinstance(raised, click.exceptions.NoArgsIsHelpError):
        return SignoffError("usage", raised.format_message())
    if isinstance(raised, click.UsageError):
        path = raised.ctx.command_path if raised.ctx else "signoff"
        return SignoffError("usage", f"{raised.format_message()} See `{path} --help`.")
    if known := explain(raised):
        return known
    if isinstance(raised, click.Abort | KeyboardInterrupt):
        return Interrupted("interrupted", "Interrupted. `signoff jobs` shows what is running.")
    with tempfile.NamedTemporaryFile("w", prefix="signoff-", suffix=".log", delete=False) as log:
        traceback.print_exception(raised, file=log)
    return bug(raised, log.name)
