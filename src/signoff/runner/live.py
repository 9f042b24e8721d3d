"""A snapshot of a checkout whose sandbox is still alive.

The agent could swap a folder for a link under the host's feet. So another sandbox copies the
changed files, and has ended before the copy is read.
"""

import os

from msgspec.structs import replace

from signoff.errors import SignoffError
from signoff.files import temporary
from signoff.git.checkout import Checkout
from signoff.jobs.folder import JobFolder
from signoff.sandbox.base import Box, Mount, Sandbox
from signoff.sandbox.run import run

COPY_SECONDS = 120
# Each path that it is given is removed, and then copied if the agent's checkout still has it.
COPY = r"""set -e
export COPYFILE_DISABLE=1 # or a Mac's tar adds files of its own
cat > ~/paths
xargs -0 rm -rf -- < ~/paths
present='for p; do if [ -e "$p" ] || [ -L "$p" ]; then printf "%s\0" "$p"; fi; done'
(cd "$0" && xargs -0 sh -c "$present" - < ~/paths > ~/kept && tar --null -T ~/kept -cf ~/edits)
tar --no-same-owner -xf ~/edits
"""


def live_snapshot(folder: JobFolder, sandbox: Sandbox, box: Box) -> str | None:
    """The author's edits as a tree, or None if they could not be copied or filtered."""
    live = folder.checkout
    if live.respelled():  # the copy would keep the old names
        return None
    copy = Checkout(folder.vault, folder.scratch / "copy")
    paths = os.fsencode("".join(f"./{path}\0" for path in live.edits(folder.ignore_rules)))
    outside = [mount for mount in box.mounts if box.root not in mount.target.parents]
    copy.create(live.start)
    try:
        with temporary(folder.scratch) as scratch:
            mounts = (*outside, Mount(live.tree, live.tree))
            box = replace(box, checkout=copy.tree, scratch=scratch, mounts=mounts)
            command = ["/bin/sh", "-c", COPY, str(live.tree)]
            done = run(sandbox, box, command, stdin=paths, timeout=COPY_SECONDS)
        return folder.snapshot_of(copy) if done.exit_code == 0 else None
    except SignoffError as error:
        if error.code != "not-filtered":
            raise
        return None  # the agent may yet remove the file, and if not, the last snapshot names it
    finally:
        copy.release()
