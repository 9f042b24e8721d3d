"""The command group, and the one place where errors become messages and exit codes."""

import importlib
import os
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import click

from signoff.cli.output import print_json, say
from signoff.errors import Interrupted, SignoffError, bug, explain
from signoff.text import printable

COMMANDS = [
    *("run", "check", "jobs", "show", "diff", "logs", "wait", "cancel", "resume", "approve"),
    *("reject", "merge", "apply", "demo"),
    *("init", "doctor", "allow", "login"),
    *("scout", "split", "batch", "find", "clean", "sweep", "capacity", "roles", "mcp", "connect"),
    *("goal", "todo", "gate", "should-run", "status", "serve", "send", "outbox", "store", "pr"),
    *("web", "stats", "worker", "completion"),
]
GROUPS = ("goal", "todo", "gate", "outbox", "store")
PIPE_CLOSED = 141


class Commands(click.Group):
    """Each command is loaded from its own file when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"signoff.cli.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        for each in (command, *getattr(command, "commands", {}).values()):
            # A list of commands then wraps a long summary, which it would otherwise cut.
            each.short_help = each.get_short_help_str(limit=200)
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="signoff")
def signoff() -> None:
    """Run coding agents unattended, and sign off only on work that is proven.

    Start with `signoff demo`.
    """


def run(argv: list[str]) -> int:
    for stream in ("stdin", "stdout", "stderr"):
        if getattr(sys, stream) is None:  # the caller closed it
            setattr(sys, stream, Path(os.devnull).open("r+"))  # noqa: SIM115
    instruction = os.environ.get("_SIGNOFF_COMPLETE")
    if instruction:
        from click.shell_completion import shell_complete

        return shell_complete(signoff, {}, "signoff", "_SIGNOFF_COMPLETE", instruction)
    if argv[:1] == ["--json"] and argv[1:]:
        words = 2 if argv[1] in GROUPS else 1
        argv = [*argv[1 : words + 1], "--json", *argv[words + 1 :]]
    # Click's `main` is not used: it exits 1 when a pipe closes, and 1 would read as a verdict.
    try:
        with signoff.make_context("signoff", list(argv)) as context:
            return int(signoff.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except BrokenPipeError:
        return PIPE_CLOSED
    except (Exception, KeyboardInterrupt) as raised:
        return _report(_as_error(raised), as_json="--json" in argv)
    finally:
        _flush()


def _report(error: SignoffError, *, as_json: bool) -> int:
    with suppress(OSError):  # the exit code must get out, even if the words cannot
        if as_json:
            print_json({"error": {"code": error.code, "message": printable(error.message)}})
        else:
            say(error.message, err=True, color=None if error.code == "usage" else "red")
    return error.exit_code


def _flush() -> None:
    """Flush the output, and discard what cannot be written.

    Otherwise Python would try again as it ends, and change the exit code to 120.
    """
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _as_error(raised: BaseException) -> SignoffError:
    if isinstance(raised, click.exceptions.NoArgsIsHelpError):
        return SignoffError("usage", raised.format_message())
    if isinstance(raised, click.UsageError):
        path = raised.ctx.command_path if raised.ctx else "signoff"
        return SignoffError("usage", f"{raised.format_message()} See `{path} --help`.")
    known = explain(raised)
    if known:
        return known
    if isinstance(raised, click.Abort | KeyboardInterrupt):
        return Interrupted("interrupted", "Interrupted. `signoff jobs` shows what is running.")
    with tempfile.NamedTemporaryFile("w", prefix="signoff-", suffix=".log", delete=False) as log:
        traceback.print_exception(raised, file=log)
    return bug(raised, log.name)
