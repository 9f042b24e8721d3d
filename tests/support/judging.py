"""A command in this process. Git, the sandbox and the test runners are the real ones."""

import json
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from unittest import mock

import kingfisher_sdk

from signoff.admission.launch import LocalLauncher
from signoff.cli.main import run
from signoff.errors import Bug, Interrupted
from signoff.runner.main import run_round

load_rules_once = cache(kingfisher_sdk.Rules)


class Stream(StringIO):
    encoding = "utf-8"


@contextmanager
def checks_run_here():
    """Run a check's round where its runner would be started. Other jobs get their runners."""
    start_runner = LocalLauncher.launch

    def launch(launcher, admitted):
        if admitted.spec.mode != "check":
            return start_runner(launcher, admitted)
        with chdir(admitted.folder.path):
            return run_round(launcher.home, admitted.lease)

    with (
        mock.patch.object(LocalLauncher, "launch", launch),
        mock.patch.object(kingfisher_sdk, "Rules", load_rules_once),
    ):
        yield


def check_here(folder, *args, exits=None):
    return json_here(folder, "check", *args, exits=exits)


def json_here(folder, *args, exits=None):
    """What `signoff ARGS --json` prints in `folder`."""
    with (
        chdir(folder),
        checks_run_here(),
        redirect_stdout(Stream()) as out,
        redirect_stderr(Stream()) as err,
    ):
        code = run([*args, "--json"])
    if code == Interrupted.exit_code:  # that Ctrl-C was meant for the whole run
        raise KeyboardInterrupt
    said = out.getvalue() + err.getvalue()
    if exits is None:
        assert code != Bug.exit_code, said
    else:
        assert code == exits, said
    return json.loads(out.getvalue())
