"""A watch under `signoff serve`, and agents for it that choose by a word in their brief."""

import json
import threading
import time
from contextlib import contextmanager

from signoff.config.home import find_home
from signoff.goals import watches
from signoff.service import serve
from signoff.store.owner import open_store
from support.projects import eventually, says, writes
from support.stores import cli

EDIT = 'echo "$brief" | md5sum > "edit-$(echo "$brief" | md5sum | cut -c1-8).md"'


def feature(name, body="1"):
    test = f"from {name} import {name}\n\n\ndef test_{name}():\n    assert {name}() == 1\n"
    return writes({f"{name}.py": f"def {name}():\n    return {body}\n", f"test_{name}.py": test})


def by_brief(**scripts):
    """An agent that runs the first script whose name is in its brief.

    The part about its goal does not count, since that names the other steps.
    """
    cases = "".join(f"*{word}*) {script}\n;;\n" for word, script in scripts.items())
    own = "awk '/^# /{ other = /^# The goal that/ } !other'"
    return f'brief=$({own})\ncase "$brief" in\n{cases}esac\n{says()}'


def watch_config(project, service, /, **settings):
    given = {"channel": "it", "path": str(project.root), "allow": ["owner"], "poll": "0.3s"}
    given |= {"publish": True, "test": "true"} | settings
    lines = "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in given.items() if value is not None
    )
    return f"[channels.it]\n{service.settings}\n[watch.w]\n{lines}"


@contextmanager
def serving():
    """In this process, and looking more often than it would."""
    usual, serve.LOOK_SECONDS = serve.LOOK_SECONDS, 0.1
    server = serve.Server(find_home())
    (thread := threading.Thread(target=server.run)).start()
    try:
        yield
    finally:
        server.stop()
        thread.join()
        serve.LOOK_SECONDS = usual
        for job in cli("jobs", "--checks"):
            cli("cancel", job["id"])


def stored(read, *args):
    with open_store(find_home()) as store, store.reading() as tx:
        return read(tx, "w", *args)


def settled():
    """When a whole poll has begun and ended from now, and nothing that it found is still to do."""
    for _ in range(2):
        now = time.time()
        eventually(lambda now=now: (stored(watches.find)["polled_at"] or 0) > now)
    eventually(lambda: not stored(watches.unhandled))
    eventually(lambda: all(t.stage == t.moved for t in stored(watches.active)))


def in_review(thread):
    """When the watcher has seen it there, and so can tell that it is moved back."""
    eventually(lambda: stored(watches.thread, str(thread)).seen == "review")


def troubles():
    return " ".join(
        f"{item['kind']} {item['id']} {item['text']}" for item in cli("status")["attention"]
    )
