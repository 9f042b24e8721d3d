"""One watch's settings and connections."""

import threading
import time
from pathlib import Path
from typing import Any

from signoff.channels.base import Channel, NotSent
from signoff.channels.choose import choose_channel, open_channel
from signoff.channels.sources import Chat, Divided, Forge, Tracker, Words
from signoff.code.redaction import outgoing
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.config.watch import WatchConfig
from signoff.errors import SignoffError
from signoff.git.history import default_branch
from signoff.git.origin import Origin
from signoff.git.repo import NOBODY, Repo, find_repo
from signoff.git.run import Git
from signoff.goals import watches
from signoff.service.publish import origin_on
from signoff.service.threads import worded
from signoff.store.db import Transaction


class Watch:
    def __init__(self, home: Home, name: str, user: UserConfig) -> None:
        self.home = home
        self.name = name
        self.user = user
        self.scope = f"watch:{name}"
        self._quiet_until = 0.0
        self._opened: dict[str, Channel] = {}
        self._lock = threading.Lock()

    @property
    def config(self) -> WatchConfig:
        return self.user.watch[self.name]

    @property
    def source(self) -> Channel:
        return self._share_of(self.config.channel)

    @property
    def tickets_name(self) -> str:
        own = self.config.channel if isinstance(self.source, Tracker) else self.forge_name
        return self.config.tickets or own

    @property
    def tickets(self) -> Tracker | None:
        """The tickets that its conversations reach."""
        channel = self._share_of(self.tickets_name)
        return channel if isinstance(channel, Tracker) else None

    @property
    def tracker(self) -> Tracker:
        source = self.source
        if not isinstance(source, Tracker):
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
        channel = self._channel(self.forge_name)
        return channel if isinstance(channel, Forge) else None

    @property
    def pulls(self) -> Forge:
        forge = self.forge
        if not forge:
            raise SignoffError("watch", f"`{self.forge_name}` has no pull requests.")
        return forge

    @property
    def has_tickets_on_its_forge(self) -> bool:
        return self.forge_name == self.config.channel

    @property
    def keeps_its_forge(self) -> bool:
        """Whether it looks after the pull requests that no watch has opened.

        Of the watches on one forge, that is the first that judges, or else the first that codes.
        """
        able = [
            (name, each)
            for name, each in self.user.watch.items()
            if (each.forge or each.channel) == self.forge_name and (each.judge or each.writes_code)
        ]
        return bool(able) and min(able, key=lambda pair: not pair[1].judge)[0] == self.name

    @property
    def repo(self) -> Repo:
        """The watch's clone. One with no `path` gets an empty repository to answer from."""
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
        return self.origin_of(self.repo)

    def origin_of(self, repo: Repo) -> Origin:
        settings = choose_channel(self.user, self.forge_name)[1]
        forge = self.forge
        return origin_on(forge, settings, repo) if forge else Origin(repo)

    def check(self) -> None:
        """Refuse settings that would do nothing, or would fail only at the first request."""
        config = self.config
        fault = None
        if not isinstance(self.source, Tracker | Chat):
            fault = "Its `channel` must be a forge, a board, Slack or Discord."
        elif config.forge and not self.forge:
            fault = "Its `forge` must be a channel of kind github or gitea."
        elif config.tickets and not self.tickets:
            fault = "Its `tickets` must be a board or a forge."
        elif config.projects and not isinstance(self.tickets, Divided):
            fault = "Only a board has `projects`."
        elif config.judge and not self.forge:
            fault = "To `judge` pull requests, it needs a `forge`."
        elif config.judge and not self.keeps_its_forge:
            fault = "Another watch has `judge` on the same forge, and only one may."
        elif not (isinstance(self.source, Chat) or config.writes_code or config.judge):
            fault = "On a forge it works only tickets, so it needs a `path`, and no `chat_only`."
        elif config.path and not Path(config.path).expanduser().is_dir():
            fault = f"Its `path` must be a clone, but there is no folder {config.path}."
        if fault:
            raise SignoffError("watch", f"{fault} Fix your config.toml.")
        self.newest_commit()

    def note(self, error: Exception) -> str:
        """The error in words. If it is a rate limit, the watch also waits until that ends."""
        if isinstance(error, NotSent) and error.wait:
            self._quiet_until = time.monotonic() + error.wait
        return worded(error)

    def redact(self, text: str) -> str:
        """Text with its secrets hidden, as it must be before it is cut or said."""
        return outgoing(self.home).redact(text)

    def newest_commit(self) -> str:
        return self.target(None)[1]

    def target(self, branch: str | None) -> tuple[str, str]:
        """The name and newest commit of a branch on origin, or else of its default branch.

        With no origin it is the clone's own main branch, whatever is checked out.
        """
        repo = self.repo
        if self.forge or "origin" in repo.git.text("remote").split():
            origin = self.origin_of(repo)
            branch = branch or origin.default_branch()
            if branch:
                return branch, origin.target(branch)
        name = default_branch(repo) or "HEAD"
        return name, repo.commit(name)

    def allows(self, author: str) -> bool:
        allowed = {name.casefold().removeprefix("@") for name in self.config.allow}
        return author.casefold() in allowed or "*" in allowed

    def heeds(self, words: Words) -> bool:
        """Whether the words come from a person on the `allow` list."""
        return not words.is_bot and self.allows(words.author)

    def options(
        self, tx: Transaction, asked_by: str | None, *, chat: bool = False
    ) -> dict[str, Any]:
        """The options for the watch's next job. A model chosen in chat goes over the config."""
        config = self.config
        chosen = watches.find(tx, self.name)
        agent = config.agent
        model = chosen["model"] or config.model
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
        if not chat:
            given |= {"test": config.test, "check": config.check}
        return {key: value for key, value in given.items() if value}

    def close(self) -> None:
        for channel in self._opened.values():
            channel.close()

    def _share_of(self, name: str) -> Channel:
        """A channel, with only this watch's `projects`, or else those that no other has named."""
        channel = self._channel(name)
        if not isinstance(channel, Divided):
            return channel
        others = (each for each in self.user.watch.values() if each.channel == name)
        taken = (
            [it for each in others for it in each.projects] if name == self.config.channel else []
        )
        return channel.within(tuple(map(str, self.config.projects)), tuple(map(str, taken)))

    def _channel(self, name: str) -> Channel:
        with self._lock:
            if name not in self._opened:
                self._opened[name] = open_channel(choose_channel(self.user, name)[1])
            return self._opened[name]
