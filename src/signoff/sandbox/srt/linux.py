"""srt on Linux, where it draws up a bubblewrap command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from signoff.process import Process
from signoff.sandbox import bubblewrap
from signoff.sandbox.base import IN_MEMORY, Box
from signoff.sandbox.installations import system_paths
from signoff.sandbox.srt.rules import Rules, rules_for
from signoff.sandbox.srt.runtime import NoSrt, Runtime
from signoff.sandbox.srt.start import Start

# srt leaves these open. Root can write kernel settings even with every capability dropped.
CLOSED = [
    *("--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--ro-bind", "/proc/sys", "/proc/sys", "--tmpfs", "/sys", "--remount-ro", "/sys"),
]


@contextmanager
def spawn(runtime: Runtime, box: Box, start: Start, frozen: list[Path]) -> Iterator[Process]:
    rules = rules_for(box, [*system_paths(network=box.network), start.script], frozen)
    # A socket that it cannot see is out of reach anyway, and srt's filter would refuse all.
    network: dict[str, object] = {"allowAllUnixSockets": True}
    if not box.network:
        network["allowedDomains"] = []
    command = runtime.command(rules.settings(network), start.empty)
    if command[0] != "bwrap":
        raise NoSrt("srt cannot show so many folders")
    options = _tightened(box, rules, command[1 : command.index("--")])
    with bubblewrap.launch(box, [], [*options, *CLOSED], start.command()) as process:
        yield process


def _tightened(box: Box, rules: Rules, words: list[str]) -> Iterator[str]:
    """srt's options, with no way left to write on the host or to fill its memory.

    It hides a folder under an empty one in memory, which it leaves writable and without a limit.
    """
    covers = []
    for name, *paths in _options(words):
        # `launch` starts the session, and srt has a folder in /tmp that all of its sandboxes share.
        is_shared = name == "--bind" and Path(paths[0]) not in rules.writable
        if name == "--new-session" or is_shared:
            continue
        yield from (name, *paths)
        if name in ("--tmpfs", "--dev"):
            covers.append(paths[0])
            for folder in IN_MEMORY:
                if Path(folder).is_relative_to(paths[0]):
                    yield from bubblewrap.in_memory(box, folder)
    yield from _ways(box, rules)
    for cover in covers:
        if cover not in IN_MEMORY:
            yield from ("--remount-ro", cover)


def _ways(box: Box, rules: Rules) -> Iterator[str]:
    """Put back what leads to the readable paths, where srt has covered it."""
    readable = set(rules.readable)
    if readable.isdisjoint(box.root.parents):  # a script's first line may go through it, by `..`
        yield from ("--dir", str(box.root))
    for link in rules.links:
        if link.parent != Path("/") and readable.isdisjoint(link.parents):
            yield from ("--symlink", str(link.readlink()), str(link))


def _options(words: list[str]) -> list[list[str]]:
    """Each option with its values, none of which starts with a dash."""
    options: list[list[str]] = []
    for word in words:
        if word.startswith("--"):
            options.append([])
        options[-1].append(word)
    return options
