import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from signoff.admission.options import Place
from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.follow import EXIT_CODES, see_through
from signoff.cli.output import print_json, remark, say
from signoff.code.redaction import outgoing
from signoff.config.home import find_home
from signoff.errors import SignoffError
from signoff.git.run import Git
from signoff.jobs.markdown import markdown_of
from signoff.jobs.sarif import sarif_of

# What a stop hook's exit code means to Claude Code.
MAY_STOP, TELL_THE_USER, CARRY_ON = 0, 1, 2


class Check(click.Command):
    """In a stop hook, a usage error's exit code would send the agent back for ever."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_hook = "--stop-hook" in args
        try:
            rest = super().parse_args(ctx, args)
            forms = [name for name in ("sarif", "markdown", "stop_hook") if ctx.params.get(name)]
            if len(forms) > 1 and not ctx.resilient_parsing:
                ctx.fail("Choose one of --sarif, --markdown and --stop-hook.")
        except click.UsageError as error:
            if not is_hook:
                raise
            remark(f"{error.format_message()} Fix the stop hook in Claude Code's settings.json.")
            ctx.exit(TELL_THE_USER)
        return rest


@click.command("check", cls=Check)
@click.option("--head", metavar="REF", help="The commit to judge, in place of the working tree.")
@options.of_a_job(Place.CHECK)
@click.option("--task", default="", metavar="TEXT", help="What the change is meant to do.")
@click.option("--sarif", is_flag=True, help="Print SARIF; the verdict goes to standard error.")
@click.option("--markdown", is_flag=True, help="Print the evidence as Markdown, likewise.")
@click.option("--stop-hook", is_flag=True, help="Act as Claude Code's stop hook.")
@options.as_json
def command(
    task: str, sarif: bool, markdown: bool, stop_hook: bool, as_json: bool, **request: Any
) -> int:
    """Judge a change, with no agent.

    The change is the working tree, untracked files included, against --base.

    \b
    Example:
      signoff check --base main --head my-branch
    """
    if stop_hook:
        return _as_stop_hook(task, request)
    signoff = Signoff()
    job = signoff.check(task=options.text_or_stdin(task), **request)
    with redirect_stdout(sys.stderr if sarif or markdown else sys.stdout):
        code = see_through(signoff, job, as_json=as_json)
    if sarif:
        print_json(sarif_of(signoff.show(job.id)))
    if markdown:
        say(markdown_of(outgoing(find_home()).redact_record(signoff.show(job.id))), nl=False)
    return code


def _as_stop_hook(task: str, request: dict[str, Any]) -> int:
    """Judge uncommitted work. The agent is sent back once, so that it cannot go round for ever."""
    if re.search(rb'"stop_hook_active":\s*true', sys.stdin.buffer.read()):
        return MAY_STOP
    try:
        if not Git(Path.cwd()).maybe("status", "--porcelain"):
            return MAY_STOP
        signoff = Signoff()
        with redirect_stdout(sys.stderr):
            code = see_through(signoff, signoff.check(task=task, **request), as_json=False)
    except (SignoffError, OSError) as error:  # its usual exit code would send the agent back
        remark(str(error))
        return TELL_THE_USER
    if code not in EXIT_CODES.values():
        return TELL_THE_USER
    return CARRY_ON if code else MAY_STOP
