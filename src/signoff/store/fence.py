"""The fence: a file that says which store owns this home's data. `should-run` imports this."""

import json
import os

from signoff.errors import Unavailable

SQLITE = "sqlite"
FENCE_FILE = "fence.json"
SQLITE_FILE = "signoff.db"


class Fence:
    def __init__(self, store: str, id: str, epoch: int, moving_to: str | None = None) -> None:
        self.store = store  # "sqlite" or a URL
        self.moving_to = moving_to  # the same, while a move is unfinished
        self.id = id  # names the data, whichever store it is in
        self.epoch = epoch  # goes up by one with each move


def read_fence(state: str) -> Fence | None:
    """The fence in the state folder, or None if none was ever written. A damaged one raises."""
    path = os.path.join(state, FENCE_FILE)
    if not os.path.lexists(path):
        return None
    try:
        with open(path, "rb") as file:
            fence = Fence(**json.loads(file.read(2**16)))
        kinds = map(type, (fence.store, fence.id, fence.epoch, fence.moving_to or ""))
        if list(kinds) == [str, str, int, str]:
            return fence
    except (OSError, ValueError, TypeError, RecursionError):
        pass
    raise Unavailable(
        "bad-fence",
        f"{path} is damaged, so it is not known which store owns your data. To write it again, "
        "run `signoff store migrate --to sqlite`, or `--to` your PostgreSQL URL.",
    )


def write_fence(state: str, fence: Fence) -> None:
    """Replace the fence in one step. The caller must hold the fence's lock.

    Only its owner may read the file, since a URL may hold a password.
    """
    path = os.path.join(state, FENCE_FILE)
    with open(os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(vars(fence), file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(f"{path}.new", path)
    folder = os.open(state, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
