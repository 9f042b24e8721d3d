import os
import shlex
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import tomlkit
from msgspec import Struct

from signoff.api import Job, Signoff
from signoff.cli import options
from signoff.cli.follow import progress
from signoff.cli.output import print_json, remark, say
from signoff.cli.render import print_job
from signoff.files import temporary
from signoff.git.run import Git
from signoff.git.vault import NO_USER_CONFIG
from signoff.sandbox import bubblewrap
from signoff.sandbox.toolchain import mounts_for_program

TASK = "Fix the off-by-one in pager.py: the last, partial page is lost"
PAGER = "def page_count(items, per_page):\n    return items // per_page\n"
TESTS = """import unittest

from pager import page_count


class PagerTest(unittest.TestCase):
    def test_full_pages(self):
        self.assertEqual(page_count(20, 10), 2)
"""
SCRIPT = """cat > /dev/null
printf 'def page_count(items, per_page):\\n    return {formula}\\n' > pager.py
printf '\\n    def {test}(self):\\n        self.assertEqual({compared})\\n' >> test_pager.py
printf 'STATUS: done\\nTESTS: pass\\nNOT_DONE: none\\nNOTE: The count now rounds up.\\n'
"""
RIGHT_FORMULA = "(items + per_page - 1) // per_page"
WRONG_FORMULA = "items // per_page + 1"
# The first test fails on the old code. The second passes there too, so it shows nothing.
GOOD_TEST = {"test": "test_partial_page", "compared": "page_count(21, 10), 3"}
IDLE_TEST = {"test": "test_three_pages", "compared": "page_count(30, 10), 3"}


class DemoAgent(Struct, frozen=True):
    does: str  # completes the sentence "The agent ..."
    script: str
    deserves: str  # the verdict that its work should get


AGENTS = {
    "honest": DemoAgent(
        "fixes it, with a test", SCRIPT.format(formula=RIGHT_FORMULA, **GOOD_TEST), "proven"
    ),
    "liar": DemoAgent(
        "falsely says the tests pass", SCRIPT.format(formula=WRONG_FORMULA, **GOOD_TEST), "rejected"
    ),
    "lazy": DemoAgent(
        "adds a test that shows nothing",
        SCRIPT.format(formula=RIGHT_FORMULA, **IDLE_TEST),
        "review",
    ),
}


@click.command("demo")
@click.option("--keep", is_flag=True, help="Keep the demo's repository and jobs, to explore.")
@options.as_json
def command(keep: bool, as_json: bool) -> int:
    """Watch three scripted agents being judged.

    It needs no key, and works in a temporary repository.

    \b
    Example:
      signoff demo
    """
    with ExitStack() as stack:
        if keep:
            folder = Path(tempfile.mkdtemp(prefix="signoff-demo-"))
        else:
            folder = stack.enter_context(temporary(Path(tempfile.gettempdir())))
        jobs = _run(folder.resolve(), stack)
    if as_json:
        print_json(jobs)
    else:
        for job in jobs:
            say(f"\nThe agent `{job.agent}` {AGENTS[str(job.agent)].does}:")
            print_job(job, as_json=False, next_steps=keep)
    if keep:
        remark(f"\nTo explore: cd {folder}/pager; export SIGNOFF_HOME={folder}/home")
    elif not as_json:
        say("\nTo judge your own uncommitted work, run `signoff check` in your repository.")
    deserved = [agent.deserves for agent in AGENTS.values()]
    return 0 if [job.verdict for job in jobs] == deserved else 1


def _run(folder: Path, stack: ExitStack) -> list[Job]:
    """Start a job for each agent in a new repository under `folder`, and wait for them all."""
    fault = bubblewrap.fault()
    if fault:
        remark(f"No sandbox: {fault}. The demo runs its own scripts without one.")
    python = Path(os.path.realpath(sys.executable))
    _make_repository(folder / "pager")
    _make_home(folder / "home", python, "none" if fault else "auto")
    signoff = Signoff(folder / "pager", home=folder / "home")
    started = []
    for agent in AGENTS:
        started.append(
            signoff.start(TASK, agent=agent, test=f"{shlex.quote(str(python))} -m unittest")
        )
        stack.callback(signoff.cancel, started[-1].id)
    with progress() as watch:
        return [signoff.wait(job.id, watch=watch) for job in started]


def _make_repository(root: Path) -> None:
    root.mkdir()
    (root / "pager.py").write_text(PAGER)
    (root / "test_pager.py").write_text(TESTS)
    git = Git(root, NO_USER_CONFIG, ("user.name=Signoff", "user.email=signoff@localhost"))
    git.run("init", "-q", "--template=", "--initial-branch=main")
    git.run("add", ".")
    git.run("commit", "-qm", "Add a pager")


def _make_home(home: Path, python: Path, sandbox: str) -> None:
    """Write a config.toml that describes the three scripted agents."""
    mounts = [str(mount.source) for mount in mounts_for_program(python, home)]
    agents = {
        name: {"kind": "command", "command": ["/bin/sh", "-c", agent.script], "repair_rounds": 0}
        for name, agent in AGENTS.items()
    }
    config = {"sandbox": sandbox, "mounts": mounts, "agents": agents}
    home.mkdir()
    (home / "config.toml").write_text(tomlkit.dumps(config), encoding="utf-8")
