"""From a channel's settings to the code for its kind, which is loaded only when it is used."""

import importlib
import os
import shutil
import sys

from signoff.channels.base import Channel
from signoff.config.channels import ChannelConfig
from signoff.config.toml import suggest
from signoff.config.user import UserConfig
from signoff.errors import SignoffError


def open_channel(config: ChannelConfig) -> Channel:
    module = importlib.import_module(f"signoff.channels.{config.kind}")
    channel: Channel = getattr(module, config.kind.capitalize())(config)
    return channel


def known_channels(config: UserConfig) -> dict[str, ChannelConfig]:
    """The configured channels, and `desktop` if this machine has one, which needs no config."""
    screen = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    has_desktop = sys.platform == "darwin" or (screen and shutil.which("notify-send"))
    described = any(each.kind == "desktop" for each in config.channels.values())
    desktop = {"desktop": ChannelConfig("desktop")} if has_desktop and not described else {}
    return desktop | config.channels


def choose_channel(config: UserConfig, name: str | None) -> tuple[str, ChannelConfig]:
    known = known_channels(config)
    name = name or config.default_channel
    if name is None:
        raise SignoffError(
            "no-channel", "No channel is named. Set `default_channel` in your config."
        )
    if name not in known:
        fix = suggest(name, known) or f"Add [channels.{name}] to your config.toml."
        raise SignoffError("unknown-channel", f"No channel is named `{name}`. {fix}")
    return name, known[name]
