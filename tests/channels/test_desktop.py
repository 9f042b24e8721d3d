"""What only the desktop does. `test_channels.py` has the rest."""

import sys

import pytest

from signoff.channels import desktop
from signoff.channels.base import NotSent, Post, Refused, Unclear
from signoff.config.channels import ChannelConfig
from support.services.desktop import serve

TEXT = '--help C:\\new \\101 " & (do shell script "x") $(x) <i>é</i>'


def show(text):
    channel = desktop.Desktop(ChannelConfig("desktop"))
    return channel.send(Post("key", *channel.parts(text), None))


def test_options_and_backslashes_stay_text(request, monkeypatch):
    with serve(request, monkeypatch) as screen:
        show(f"{TEXT}\0")
        assert (screen.received(), screen.effects()) == ([f"{TEXT}\ufffd"], [])


def test_osascript_gets_the_text_as_data_and_a_silent_one_is_not_asked(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NotSent, match="`osascript` is missing"):
        show(TEXT)
    program = tmp_path / "osascript"
    program.write_text('#!/bin/sh\nprintf "%s\\0" "$@" > "$0.args"\n')
    program.chmod(0o755)
    show(TEXT)
    assert (tmp_path / "osascript.args").read_text().split("\0")[:-1] == [
        "-e",
        desktop.SCRIPT,
        "--",
        TEXT,
    ]
    program.write_text("#!/bin/sh\nexec /bin/sleep 60\n")
    monkeypatch.setattr(desktop, "SECONDS", 0.1)
    with pytest.raises(Unclear):
        show(TEXT)
    with pytest.raises(Refused):
        desktop.Desktop(ChannelConfig("desktop")).find(Post("key", TEXT, None), 1)
