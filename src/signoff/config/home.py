"""Where the user's config and Signoff's state live."""

import os
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from signoff.places import home_folders


class Home(Struct, frozen=True):
    """The user's config file, and the folder that holds Signoff's state."""

    config: Path
    state: Path

    @property
    def cache(self) -> Path:
        return self.state / "cache"

    @property
    def drop(self) -> Path:
        return self.state / "drop"

    @property
    def kept_since(self) -> Path:
        """A folder as old as the home, or as its upgrade from a release that kept logs for ever."""
        return self.state / "kept-since"

    @property
    def machine(self) -> str:
        """A name that tells this machine from others that share its store.

        It is made once and kept, because a laptop's host name may change.
        """
        link = self.state / "machine"
        with suppress(FileExistsError):
            # The name is kept as a symlink's target, since creating one is atomic.
            if not link.is_symlink():
                link.symlink_to(f"{socket.gethostname().partition('.')[0]}-{os.urandom(3).hex()}")
        return str(link.readlink())

    def job(self, job_id: str) -> Path:
        return self.state / "jobs" / job_id

    def repo(self, repo_id: str) -> Path:
        return self.state / "repos" / repo_id

    def login(self, agent: str) -> Path:
        return self.state / "logins" / quote(agent, safe="").replace(".", "%2E")

    def create(self) -> None:
        # Private, because rejected work may hold a secret.
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("jobs", "repos", "cache", "drop", self.kept_since.name):
            (self.state / name).mkdir(mode=0o700, exist_ok=True)


def home_at(folder: Path) -> Home:
    folder = Path(os.path.realpath(os.path.expanduser(folder)))  # noqa: PTH111 (never raises)
    return Home(config=folder / "config.toml", state=folder)


def find_home() -> Home:
    config, state = map(Path, home_folders())
    return Home(config / "config.toml", state)
