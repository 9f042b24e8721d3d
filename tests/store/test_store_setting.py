"""A malformed `store` in config.toml warns, and stops nothing."""

import pytest

from support.mishaps import quick
from support.projects import eventually
from support.services import webhook
from support.stores import cli, error_of

MALFORMED = [
    'store = "c"',
    'store = "postgresql://me:hunter2@127.0.0.1/db"',
    "store = []",
    "store.url = 1",
    'store.url = "c"',
    'store.uri = "sqlite"',
]


@pytest.mark.parametrize("setting", MALFORMED)
def test_messages_are_still_delivered(project, setting):
    cli("status")
    with webhook.serve() as hook:
        project.configure(f"{setting}\n[channels.hook]\n{hook.settings}")
        cli("send", "hook", "Hello", "--queue")
        cli("outbox", "flush")
        assert hook.received() == ["Hello"]
    [warning] = cli("status")["attention"]
    assert warning["kind"] == "store" and "config.toml" in warning["text"]
    assert "hunter2" not in warning["text"]


def test_a_job_still_runs_and_is_reported(project):
    cli("status")
    with webhook.serve() as hook:
        config = f'store = "c"\ndefault_channel = "hook"\n[channels.hook]\n{hook.settings}'
        job = quick(project, config=config)
        assert job["id"] in eventually(hook.received)[0]
    assert "Write [store], with a line such as `url = ...`" in project.signoff("jobs").stderr


def test_a_new_home_does_not_guess_its_store(project):
    project.configure('store = "c"')
    assert "config.toml:1: `store`" in error_of("status")["message"]
