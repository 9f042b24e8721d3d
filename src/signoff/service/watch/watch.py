"""One watch's settings and connections."""

import threading
import time
from pathlib import Path
from typing import Any

from signoff.channels.base import Channel, NotSent
from signoff.channels.choose import choose_channel, open_channel
from signoff.channels.sources import Chat, Forge, Tracker, Words
from signoff.code.redaction import outgoing
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.config.watch import WatchConfig
from signoff.errors import SignoffError
from signoff.git.origin import Origin
from signoff.git.repo import NOBODY, Repo, find_repo
from signoff.git.run import Git
from signoff.goals import watches
from signoff.service.publish import origin_on
from signoff.service.threads import worded
from signoff.store.db import Transaction


class Watch:
    def __init__(self, home: Home, name: str, user: UserConfig) -> None:
        self.home, self.name, self.user = home, name, user
        self.scope = f"watch:{name}"
        self._quiet_until = 0.0
        self._opened: dict[str, Channel] = {}
        self._lock = threading.Lock()

    @property
    def config(self) -> WatchConfig:
        return self.user.watch[self.name]

    @property
    def source(self) -> Channel:
        return self._channel(self.config.channel)

    @property
    def tracker(self) -> Tracker:
        if not isinstance(source := self.source, Tracker):
            raise SignoffError("watch", f"`{self.config.channel}` has no tickets.")
        return source

    @property
    def is_on_forge(self) -> bool:
        return isinstance(self.source, Forge)

    @property
    def is_limited(self) -> bool:
        return time.monotonic() < self._quiet_until

    @property
    def forge_name(self) -> str:
        return self.config.forge or self.config.channel

    @property
    def forge(self) -> Forge | None:
        return found if isinstance(found := self._channel(self.forge_name), Forge) else None

    @property
    def repo(self) -> Repo:
        """A watch with no code answers from an empty repository."""
        if self.config.path:
            return find_repo(Path(self.config.path).expanduser())
        with self._lock:
            git = Git(
                self.home.cache / "empty",
                config=(f"user.name={NOBODY[0]}", f"user.email={NOBODY[1]}"),
            )
            git.cwd.mkdir(exist_ok=True)
            git.run("init", "-q")
            if not git.maybe("rev-parse", "HEAD"):
                git.run("commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Nothing")
        return find_repo(git.cwd)

    @property
    def origin(self) -> Origin:
        settings = choose_channel(self.user, self.forge_name)[1]
        return origin_on(forge, settings, self.repo) if (forge := self.forge) else Origin(self.repo)

    def check(self) -> None:
        """Settings that would otherwise do nothing, or fail only at the first request."""
        config, fault = self.config, None
        if not isinstance(self.source, Tracker | Chat):
            fault = "Its `channel` must be a forge, a board, Slack or Discord."
        elif config.forge and not self.forge:
            fault = "Its `forge` must be a channel of kind github or gitea."
        elif not (isinstance(self.source, Chat) or config.writes_code):
            fault = "On a forge it works only tickets, so it needs a `path`, and no `chat_only`."
        elif config.path and not Path(config.path).expanduser().is_dir():
            fault = f"Its `path` must be a clone, but there is no folder {config.path}."
        if fault:
            raise SignoffError("watch", f"{fault} Fix your config.toml.")
        self.newest_commit()

    def note(self, error: Exception) -> str:
        """Its words. After a rate limit, nothing is asked until that has passed."""
        if isinstance(error, NotSent) and error.wait:
            self._quiet_until = time.monotonic() + error.wait
        return worded(error)

    def redact(self, text: str) -> str:
        """Text with its secrets hidden, as it must be before it is cut or said."""
        return outgoing(self.home).redact(text)

    def newest_commit(self) -> str:
        """Of the default branch: on origin, where there is one."""
        has_origin = self.forge or "origin" in self.repo.git.text("remote").split()
        return (has_origin and self.origin.tip(None)) or self.repo.commit("HEAD")

    def allows(self, author: str) -> bool:
        allowed = {name.casefold().removeprefix("@") for name in self.config.allow}
        return author.casefold() in allowed or "*" in allowed

    def heeds(self, words: Words) -> bool:
        return not words.is_bot and self.allows(words.author)

    def options(
        self, tx: Transaction, asked_by: str | None, *, chat: bool = False
    ) -> dict[str, Any]:
        config, chosen = self.config, watches.find(tx, self.name)
        agent, model = config.agent, chosen["model"] or config.model
        if chat:
            usual = None if config.chat_agent else config.model
            agent = config.chat_agent or agent
            model = chosen["chat_model"] or config.chat_model or usual
        given = {
            "agent": agent,
            "model": model,
            "on_behalf_of": asked_by,
            "timeout": config.timeout,
        }
        given |= {} if chat else {"test": config.test, "check": config.check}
        return {key: value for key, value in given.items() if value}

    def close(self) -> None:
        for channel in self._opened.values():
            channel.close()

    def _channel(self, name: str) -> Channel:
        with self._lock:
            if name not in self._opened:
                self._opened[name] = open_channel(choose_channel(self.user, name)[1])
            return self._opened[name]
