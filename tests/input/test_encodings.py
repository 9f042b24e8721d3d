"""What users write is read exactly, or refused: never garbled."""

import io
import json
import os
import sys

import pytest

from signoff.config.home import find_home
from signoff.delivery import drop
from support.services import webhook
from support.stores import cli, error_of

WORDS = "Fix the café\u2019s prices"
LEGACY = f"First line\n{WORDS}".encode("cp1252")


@pytest.fixture
def hook(project, monkeypatch):
    monkeypatch.chdir(project.root)
    with webhook.serve() as found:
        project.agent("true", f'default_channel = "hook"\n[channels.hook]\n{found.settings}')
        cli("goal", "new", "g")
        yield found


def feed(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


TAKE_STDIN = [
    *("run", "scout", "split", "check --task", "resume some --message", "send hook"),
    *("todo add g", "goal note g", "gate open g"),
]
TAKE_ARGUMENTS = [
    *(f"run Fix --{option}" for option in ("accept", "evidence", "subject", "test")),
    *("send hook Hi --key", "send hook Hi --thread", "gate approve g1 --note"),
    *("todo add g Fix --watch", "todo claim g --turn", "todo done t1 --lease 1 --evidence"),
]


def test_windows_1252_is_refused_on_standard_input_and_in_arguments(hook, monkeypatch):
    for command in TAKE_STDIN:
        feed(monkeypatch, LEGACY)
        message = error_of(*command.split(), "-")["message"]
        assert message == "<stdin>:2: this is not UTF-8 text. Save the file as UTF-8.", command
    for command in TAKE_STDIN + TAKE_ARGUMENTS:
        message = error_of(*command.split(), os.fsdecode(LEGACY))["message"]
        assert "is not UTF-8 text, at character 23" in message, command
    goal = cli("goal", "show", "g")
    assert goal["todos"] + goal["gates"] + goal["notes"] + cli("jobs") + cli("outbox", "list") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_exactly(hook, monkeypatch, encoding):
    feed(monkeypatch, f"{WORDS}\r\nnow".encode(encoding))
    assert cli("todo", "add", "g", "-")["text"] == f"{WORDS}\nnow"


def test_long_input_is_too_large_wherever_the_limit_falls_in_a_letter(hook, monkeypatch):
    for start in ("", "a"):
        feed(monkeypatch, (start + "é" * 2_100_000).encode())
        assert error_of("run", "-")["code"] == "task-too-large"


def test_files_in_windows_1252_are_refused_by_name_and_line(hook, project):
    files = {
        "jobs.json": f'[\n"{WORDS}"]',
        "jobs.toml": f'[[jobs]]\ntask = "{WORDS}"',
        ".nomarmy.yml": f"verification:\n  unit: {{commands: [echo {WORDS}]}}",
    }
    for name, text in files.items():
        project.write({name: text.encode("cp1252")})
        error = error_of("batch", name) if name.startswith("jobs") else error_of("init")
        assert f"{name}:2: this is not UTF-8 text" in error["message"]
    project.write({"jobs.json": json.dumps([{"task": "Fix", "accept": [os.fsdecode(LEGACY)]}])})
    assert "not UTF-8" in error_of("batch", "jobs.json")["message"]
    assert cli("jobs") == []


def test_a_dropped_file_in_windows_1252_stays_until_it_is_saved_again(hook, monkeypatch):
    monkeypatch.setattr(drop, "QUIET_SECONDS", 0)
    file = find_home().drop / "note.txt"
    file.write_bytes(LEGACY)
    [problem] = cli("outbox", "flush", exits=1)["problems"]
    assert "note.txt:2: this is not UTF-8 text" in problem
    assert (file.read_bytes(), hook.received()) == (LEGACY, [])
    file.write_bytes(WORDS.encode())
    cli("outbox", "flush")
    assert hook.received() == [WORDS]
