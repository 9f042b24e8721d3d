"""Installing a repository's dependencies, with its `[setup]` commands.

The commands run on the user's own commit, with only the job's manifests and lock files (the
"inputs") laid over it. The result is cached by those inputs. So a job cannot put anything into the
cache that another job with the same inputs would not have installed too.
"""

import hashlib
import json
import os
import posixpath
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import tomlkit
from msgspec.structs import replace

from signoff.config.project import Setup
from signoff.config.user import Consent
from signoff.errors import SignoffError
from signoff.files import is_plain, locked, temporary
from signoff.git.checkout import Checkout
from signoff.git.tree import Tree
from signoff.git.vault import Entry
from signoff.proof.patterns import matches
from signoff.sandbox.base import Box, Mount, Sandbox
from signoff.sandbox.run import Finished, Write, run
from signoff.sandbox.toolchain import MANIFESTS, OFFLINE
from signoff.words import DAY, last_words
from signoff.workspace.consent import how_to_allow

INPUTS = [
    *(*MANIFESTS, "*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json"),
    *("*requirements*.txt", "constraints*.txt", "pylock*.toml", "setup.cfg", "Pipfile", "uv.toml"),
    *("pnpm-workspace.yaml", ".npmrc", ".yarnrc*", ".python-version", "go.mod", "go.sum"),
    *("Cargo.toml", "Gemfile", "composer.json", "pom.xml"),
]
OUTPUTS = (".venv", "node_modules")
ENVIRONMENTS = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
KEPT_SECONDS = 14 * DAY
Inputs = dict[str, Entry]


class Installer:
    """Installs dependencies for each tree that a job runs. `own` is the user's own commit."""

    def __init__(
        self, setup: Setup, own: Tree, consent: Consent, sandbox: Sandbox, box: Box, log: Write
    ) -> None:
        self.setup = setup
        self.own = own
        self.consent = consent
        self.sandbox = sandbox
        self.box = box
        self.log = log
        self.folder = own.vault.folder / "installed"
        # Every word of the commands that could be a path, such as a script that they run.
        self.named = set(map(posixpath.normpath, re.findall(r"[\w./-]+", " ".join(setup.commands))))
        self.own_inputs = self._inputs(own.entries)
        self.known: dict[str, list[Mount]] = {}  # installations by key, the latest used last

    def equip(self, base: str, shown: Iterable[Mount]) -> Box:
        """Return the box with the base's dependencies mounted.

        Its `mounts_for` installs those of any other tree when they are needed.
        """
        usual = (*self.box.mounts, *shown)
        first = self._installed(base, variant=False)

        def mounts_for(tree: str, variant: bool) -> tuple[Mount, ...]:
            made = self._installed(tree, variant)
            return (*_without(usual, [mount.target for mount in made]), *made)

        programs = [m.target for m in first if os.path.lexists(m.source / "bin")]
        env = _on_path(self.box.env, programs)
        for venv in (m.target for m in first[::-1] if os.path.lexists(m.source / "pyvenv.cfg")):
            env["VIRTUAL_ENV"] = str(venv)
            env.pop("UV_PROJECT_ENVIRONMENT", None)
        return replace(self.box, mounts=mounts_for(base, False), env=env, mounts_for=mounts_for)

    def _installed(self, tree: str, variant: bool) -> list[Mount]:
        """The mounts of a tree's dependencies, installing them first if need be.

        Nothing is installed for a variant, which may mix the manifests of the base and the
        snapshot. If no known installation fits it, it gets the latest one, which is the snapshot's.
        """
        entries = self.own.vault.entries(tree)
        inputs = self._inputs(entries)
        online = self.consent.network == "any" or (
            self.consent.network == "own" and inputs == self.own_inputs
        )
        key = self._key(inputs, online)
        if variant:
            return self.known.get(key) or next(reversed(self.known.values()))
        made = self.known.pop(key, []) or self._entry(self.folder / key, inputs, online)
        self.known[key] = made
        for mount in (mount for mounts in self.known.values() for mount in mounts):
            name = str(mount.target.relative_to(self.box.root))
            if _tracks(entries, name):
                message = f"`setup` installs into {name}, which git tracks. Have git ignore it."
                raise SignoffError("setup-failed", message)
        return made

    def _inputs(self, entries: Inputs) -> Inputs:
        return {
            path: entry
            for path, entry in entries.items()
            if path in self.named
            or matches(path, ("requirements/*.txt", *self.setup.inputs))
            or any(fnmatchcase(posixpath.basename(path), name) for name in INPUTS)
        }

    def _key(self, inputs: Inputs, online: bool) -> str:
        """A hash of everything that decides what gets installed."""
        box, setup = self.box, replace(self.setup, timeout=0)
        tools = [mount.source for mount in box.mounts if not mount.target.is_relative_to(box.root)]
        parts = (sorted(inputs.items()), setup, online, self.sandbox.name, box.root, box.env, tools)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def _entry(self, entry: Path, inputs: Inputs, online: bool) -> list[Mount]:
        """The mounts of one entry of the cache, which is made if absent.

        Old entries are deleted.
        """
        with locked(self.own.vault.lock_of(entry)):  # jobs that share it wait for one run
            if not entry.exists():
                with temporary(self.box.scratch) as scratch:
                    self._install(scratch, inputs, online).rename(entry)  # whole or not at all
            os.utime(entry)
        for old in self.folder.glob("[0-9a-f]*"):
            with suppress(OSError), temporary(self.box.scratch) as trash:
                if time.time() - old.stat().st_mtime > KEPT_SECONDS:
                    old.rename(trash / "old")
        names = json.loads((entry / "names").read_text())
        return [
            Mount(entry / str(number), self.box.root / name, name.endswith("node_modules"))
            for number, name in enumerate(names)
        ]

    def _install(self, scratch: Path, inputs: Inputs, online: bool) -> Path:
        """Run the commands, and return a folder that holds their outputs."""
        vault = self.own.vault
        root = self.box.root
        outputs = self._outputs(inputs)
        checkout = Checkout(vault, scratch / "checkout")
        checkout.reset(vault.edit(self.own.commit, dict.fromkeys(self.own_inputs) | inputs))
        hidden = [root / name for name in outputs]
        mounts = _without(self.box.mounts, hidden)
        box = Box(checkout.tree, root, scratch / "box", mounts, {}, self.box.limits, network=online)
        venv = self.sandbox.inside(box, checkout.tree / ".venv")
        box = replace(box, env=_on_path(self._env(hidden, online), [venv]))
        deadline = time.monotonic() + self.setup.timeout
        for command in self.setup.commands:
            self.log(f"Setting up, {'with' if online else 'without'} network: {command}\n")
            left = deadline - time.monotonic()
            done = run(self.sandbox, box, ["/bin/sh", "-c", command], timeout=left, write=self.log)
            if done.exit_code != 0:
                raise self._failure(command, done, inputs, online)
        return _collect(checkout.tree, outputs, scratch / "entry")

    def _env(self, hidden: list[Path], online: bool) -> dict[str, str]:
        """The environment for the commands.

        Whatever points at the user's own virtual environment is removed, so that nothing is
        installed there.
        """
        dropped = {*ENVIRONMENTS, *(OFFLINE if online else ())}
        env = {name: value for name, value in self.box.env.items() if name not in dropped}
        path = env["PATH"].split(":")
        env["PATH"] = ":".join(p for p in path if not any(map(Path(p).is_relative_to, hidden)))
        return env | {
            name: os.environ[name] for name in self.consent.env if online and name in os.environ
        }

    def _outputs(self, inputs: Inputs) -> list[str]:
        projects = {posixpath.dirname(p) for p in inputs if posixpath.basename(p) in MANIFESTS}
        usual = [posixpath.join(folder, name) for folder in {"", *projects} for name in OUTPUTS]
        untracked = (name for name in usual if not _tracks(self.own.entries, name))
        return sorted(map(posixpath.normpath, self.setup.outputs or untracked))

    def _failure(self, command: str, done: Finished, inputs: Inputs, online: bool) -> SignoffError:
        what = done.breach.message if done.breach else f"exited with {done.exit_code}"
        changed = sorted({path for path, _ in inputs.items() ^ self.own_inputs.items()})
        where = f"after the change to {', '.join(changed[:3])}" if changed else "on the base"
        said = last_words(done.output, 300)
        message = f"The setup command `{command}` {what} {where}, so no test ran. {said}"
        if not online:
            level = "any" if changed else "own"
            fix = how_to_allow(self.box.root, tomlkit.dumps({"network": level}).strip())
            message += f"\nIt had no network. If it needs that, {fix}"
        return SignoffError("setup-failed", message)


def _collect(tree: Path, outputs: list[str], entry: Path) -> Path:
    """Move the outputs into `entry`.

    Only real folders are taken, since a symlink would make the host mount whatever it points at.
    """
    entry.mkdir()
    made: list[str] = []
    for name in outputs:
        if is_plain(tree, tree / name) and (tree / name).is_dir():
            (tree / name).rename(entry / str(len(made)))
            made.append(name)
    if not made:
        message = f"`setup` made none of these folders: {', '.join(outputs[:5])}."
        raise SignoffError("setup-failed", f"{message} Name what it makes as its `outputs`.")
    (entry / "names").write_text(json.dumps(made))
    return entry


def _tracks(entries: Inputs, name: str) -> bool:
    return any(f"{path}/".startswith(f"{name}/") for path in entries)


def _without(mounts: Iterable[Mount], folders: list[Path]) -> tuple[Mount, ...]:
    return tuple(m for m in mounts if not any(map(m.target.is_relative_to, folders)))


def _on_path(env: dict[str, str], folders: list[Path]) -> dict[str, str]:
    return env | {"PATH": os.pathsep.join([*(f"{folder}/bin" for folder in folders), env["PATH"]])}
