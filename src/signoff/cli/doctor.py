from pathlib import Path

import click

from signoff.cli import options
from signoff.cli.output import print_json, remark, say
from signoff.config.home import find_home
from signoff.doctor.examine import examine
from signoff.doctor.findings import Diagnosis

COLORS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command("doctor")
@click.option("--send", is_flag=True, help="Also send a test message to each channel.")
@options.as_json
def command(send: bool, as_json: bool) -> int:
    """Look for what would stop a job, and say how to fix it.

    It looks at git, the disk, the store, your config, the sandbox, each agent with its login and
    model, each channel, and this repository's check.
    It exits 1 if it finds a fault.

    \b
    Example:
      signoff doctor --send
    """
    findings = examine(find_home(), Path(), remark, send=send)
    healthy = all(each.status != "fault" for each in findings)
    if as_json:
        print_json({"ok": healthy, "findings": findings})
    else:
        show(findings)
    return 0 if healthy else 1


def show(findings: list[Diagnosis]) -> None:
    for each in findings:
        say(f"{each.status:8}", color=COLORS[each.status], nl=False)
        say(f"{each.subject}: {each.message}")
