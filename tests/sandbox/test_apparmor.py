"""AppArmor cannot run here, so a bubblewrap that fails with its reported words stands in."""

import os

import pytest

from signoff.config.user import ContainerConfig, UserConfig
from signoff.doctor import examine
from signoff.doctor.findings import caught
from signoff.sandbox.apparmor import COMMANDS
from signoff.sandbox.container import Container
from support.boxes import write_programs
from support.paths import ROOT

NO_ENGINE = UserConfig(container=ContainerConfig(engine="no-such-engine"), sandbox="bubblewrap")
LOOPBACK = "loopback: Failed RTM_NEWADDR: Operation not permitted"


@pytest.fixture
def failing(tmp_path, monkeypatch):
    def fail_with(words):
        write_programs(tmp_path, {"bin/bwrap": f"echo 'bwrap: {words}' >&2; exit 1"})
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    return fail_with


def commands_in(text):
    return tuple(line.strip() for line in text.splitlines() if line.strip() in COMMANDS)


@pytest.mark.parametrize(
    ("words", "commands"),
    [
        (LOOPBACK, COMMANDS),
        ("setting up uid map: Permission denied", COMMANDS),
        ("No permissions to create new namespace", ()),
    ],
)
def test_the_doctor_gives_the_commands_only_where_they_help(failing, words, commands):
    failing(words)
    [found] = caught("sandbox", examine.look_at_sandbox(NO_ENGINE))
    assert (found.status, commands_in(found.message)) == ("fault", commands)
    assert words in found.message


def test_the_doctor_gives_them_also_when_a_container_takes_over(failing, monkeypatch):
    failing(LOOPBACK)
    monkeypatch.setattr(examine, "choose_sandbox", lambda *_: Container("podman", None, []))
    [found] = examine.look_at_sandbox(UserConfig())
    assert (found.status, commands_in(found.message)) == ("warning", COMMANDS)
    assert [each.status for each in examine.look_at_sandbox(UserConfig(sandbox="container"))] == [
        "ok"
    ]


def test_the_readme_gives_the_same_commands():
    assert commands_in((ROOT / "README.md").read_text()) == COMMANDS
