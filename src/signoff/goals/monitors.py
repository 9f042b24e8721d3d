"""Monitors: a todo can wait until the result of a command changes.

The command runs outside any sandbox, so only a person's own command line can set one.
"""

import hashlib
import os
import socket
import subprocess
import threading
from functools import partial

from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.goals.todos import Todo
from signoff.process import owned
from signoff.store.db import Store, Transaction

FIRST_WAIT = 30.0
LONGEST_WAIT = 900.0
TIMEOUT = 60


def watch(tx: Transaction, todo: Todo, command: str, seen: str | None, every: float) -> None:
    """Make the todo wait until the command's result differs from `seen`.

    The command is run only on this machine, so a shared store gives nobody a shell on another.
    """
    place = {"watch": command, "host": socket.gethostname()}
    todos.update(tx, todo, **place, seen=seen, poll_at=tx.now + every, poll_every=every)


def due(tx: Transaction, *, goal: str | None = None, early: bool = False) -> list[Todo]:
    """The todos whose commands this machine should run now. `early` adds those not yet due."""
    found = todos.monitored(tx, socket.gethostname(), only_due=not early)
    return [todo for todo in found if goal in (None, todo.goal)]


def poll(store: Store, todo: Todo) -> None:
    """Run the todo's command. Release the todo if the result changed, or else wait longer."""
    with store.reading() as tx:
        root = goals.find(tx, todo.goal).root
    seen = result_of(str(todo.watch), root)
    with store.transaction() as tx:
        if todos.find(tx, todo.id).poll_at != todo.poll_at:  # someone else has polled it
            return
        if seen and todo.seen and seen != todo.seen:
            todos.update(tx, todo, poll_at=None, seen=seen)
        else:
            before = todo.poll_every or FIRST_WAIT
            every = max(before, min(before * 2, LONGEST_WAIT))
            todos.update(tx, todo, poll_at=tx.now + every, poll_every=every, seen=todo.seen or seen)


def result_of(command: str, folder: str) -> str | None:
    """Run a command, and give a digest of its exit code and standard output; None if it hangs."""
    script = 'cd "$0" && exec /bin/sh -c "$1" < /dev/null 2> /dev/null'
    digest = hashlib.sha256()

    def read(process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        for piece in iter(partial(process.stdout.read, 2**16), b""):
            digest.update(piece)
        digest.update(b"%d" % process.wait())

    with owned(["/bin/sh", "-c", script, folder, command], env=os.environ) as process:
        reader = threading.Thread(target=read, args=[process], daemon=True)
        reader.start()
        reader.join(TIMEOUT)
        return None if reader.is_alive() else digest.hexdigest()
