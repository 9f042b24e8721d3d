"""What a sandbox is given, and what it must do."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from signoff.config.user import Limits
from signoff.files import is_plain
from signoff.process import Process


class Mount(Struct, frozen=True):
    """A host path that a sandbox can read and never change."""

    source: Path
    target: Path
    scribble: bool = False  # writes seem to work, and are thrown away

    def entries(self) -> list[Path]:
        """For an imitation of `scribble`: all but the caches, which tools must write again."""
        return [e for e in self.source.iterdir() if not e.name.startswith((".vite", ".cache"))]


class Box(Struct, frozen=True):
    """All that a sandboxed process sees. It writes only in `checkout`, `scratch` and `cache`."""

    checkout: Path
    root: Path  # where the checkout appears: the path of the user's own repository
    scratch: Path  # holds the private home, and files passed in and out
    mounts: tuple[Mount, ...] = ()
    env: dict[str, str] = {}
    limits: Limits = Limits()
    cwd: str = "."
    cache: Path | None = None  # build output that the runs of one proof share

    @property
    def home(self) -> Path:
        return self.scratch / "home"

    def mount_point(self, mount: Mount) -> Path | None:
        """Where a mount under `root` goes in the checkout, unless something stands in its way.
        Making it through an agent's symlink would write outside the sandbox."""
        point = self.checkout / mount.target.relative_to(self.root)
        if not is_plain(self.checkout, point):
            return None
        nearest = next(step for step in (point, *point.parents) if step.exists())
        return point if nearest.is_dir() == (nearest != point or mount.source.is_dir()) else None


class Sandbox(Protocol):
    name: str

    def inside(self, box: Box, path: Path) -> Path:
        """How a process in the box names this host path."""

    def spawn(self, box: Box, argv: Sequence[str]) -> AbstractContextManager[Process]:
        """Start a process with pipes. Nothing that it starts outlives the block."""
