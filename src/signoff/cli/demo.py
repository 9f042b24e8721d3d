import os
import shlex
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import tomlkit

from signoff.admission.options import Options
from signoff.api import Job, Signoff
from signoff.cli import options
from signoff.cli.demo_cast import AGENTS, EXAMINER, FILES, TASK
from signoff.cli.follow import progress
from signoff.cli.output import print_json, remark, say
from signoff.cli.render import print_job, print_verdict
from signoff.files import temporary
from signoff.git.bare import NO_USER_CONFIG
from signoff.git.run import Git
from signoff.sandbox import bubblewrap
from signoff.sandbox.toolchain import mounts_for_program


@click.command("demo")
@click.option("--keep", is_flag=True, help="Keep the demo's repository and jobs, to explore.")
@options.as_json
def command(keep: bool, as_json: bool) -> int:
    """Watch three scripted agents being judged.

    An examiner catches one whose fix is wrong though its tests pass, and the fix is repaired.
    The demo needs no key, and works in a temporary repository.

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
            _tell(job, next_steps=keep)
    if keep:
        remark(f"\nTo explore: cd {folder}/pager; export SIGNOFF_HOME={folder}/home")
    elif not as_json:
        say("\nTo judge your own uncommitted work, run `signoff check` in your repository.")
    deserved = [agent.deserves for agent in AGENTS.values()]
    return 0 if [job.verdict for job in jobs] == deserved else 1


def _tell(job: Job, *, next_steps: bool) -> None:
    say(f"\nThe agent `{job.agent}` {AGENTS[str(job.agent)].does}:")
    if job.rounds[1:]:
        first = job.rounds[0]
        print_verdict(job, str(first.verdict), first.reasons)
        say("\nIt is shown that failure, and repairs its work:")
    print_job(job, as_json=False, next_steps=next_steps)


def _run(folder: Path, stack: ExitStack) -> list[Job]:
    """Start a job for each agent in a new repository under `folder`, and wait for them all."""
    fault = bubblewrap.fault()
    if fault:
        remark(f"No sandbox: {fault}. The demo runs its own scripts without one.")
    remark("Three scripted agents get the same task, side by side. Their verdicts follow.")
    python = Path(os.path.realpath(sys.executable))
    _make_repository(folder / "pager")
    _make_home(folder / "home", python, "none" if fault else "auto")
    signoff = Signoff(folder / "pager", home=folder / "home")
    started = []
    test = f"{shlex.quote(str(python))} -m unittest"
    for name, agent in AGENTS.items():
        given: Options = {"agent": name, "test": test, **agent.options}
        started.append(signoff.start(TASK, **given))
        stack.callback(signoff.cancel, started[-1].id)
    with progress() as watch:
        return [signoff.wait(job.id, watch=watch) for job in started]


def _make_repository(root: Path) -> None:
    root.mkdir()
    for name, text in FILES.items():
        (root / name).write_text(text)
    git = Git(root, NO_USER_CONFIG, ("user.name=Signoff", "user.email=signoff@localhost"))
    git.run("init", "-q", "--template=", "--initial-branch=main")
    git.run("add", ".")
    git.run("commit", "-qm", "Add a pager")


def _make_home(home: Path, python: Path, sandbox: str) -> None:
    """Write a config.toml that describes the scripted agents."""
    mounts = [str(mount.source) for mount in mounts_for_program(python, home)]
    scripts = {name: agent.script for name, agent in AGENTS.items()} | {"careful": EXAMINER}
    agents = {
        name: {"kind": "command", "command": ["/bin/sh", "-c", script]}
        for name, script in scripts.items()
    }
    config: dict[str, object] = {"sandbox": sandbox, "mounts": mounts, "agents": agents}
    config["limits"] = {"max_checks": 3 * len(AGENTS)}  # so that none waits for another's tests
    home.mkdir()
    (home / "config.toml").write_text(tomlkit.dumps(config), encoding="utf-8")
