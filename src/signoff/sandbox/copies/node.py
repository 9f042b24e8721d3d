"""The copies that package managers make of a `file:` dependency, where they make no link."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from posixpath import basename, dirname, normpath
from typing import Any

from signoff.files import is_plain
from signoff.sandbox.base import Mount
from signoff.sandbox.copies.base import Copy, Repository

KINDS = ("dependencies", "devDependencies", "optionalDependencies")


def node_copies(repository: Repository, mounts: Iterable[Mount]) -> Iterator[Copy]:
    stores = [mount for mount in mounts if mount.target.name in ("node_modules", ".pnp.cjs")]
    manifests = {
        dirname(path) or ".": read_manifest(repository.text(path))
        for path in (repository.manifests if stores else ())
        if basename(path) == "package.json"
    }
    folders = {str(each.get("name")): folder for folder, each in manifests.items()}
    local = list(_local_dependencies(manifests, folders))
    for store in stores:
        # Only the packages at and below a node_modules load from it.
        served = [
            (name, folder)
            for user, name, folder in local
            if (repository.root / user).is_relative_to(store.target.parent)
        ]
        if store.target.name == ".pnp.cjs":  # Yarn keeps them in zip files
            yield from (Copy("node", name, store, folder, None) for name, folder in served)
            continue
        places = [(store.source / name, name, folder) for name, folder in served]
        for place, name, folder in dict.fromkeys([*places, *_in_pnpm(store.source, folders)]):
            if is_plain(store.source, place) and place.is_dir():
                installed = Mount(place, store.target / place.relative_to(store.source))
                yield Copy("node", name, installed, folder, folder)


def read_manifest(text: str) -> dict[str, Any]:
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _local_dependencies(
    manifests: dict[str, dict[str, Any]], folders: dict[str, str]
) -> Iterator[tuple[str, str, str]]:
    """The dependencies that are folders of this repository, or tarballs made from one.

    For each, yield the folder that depends on it, the name that it has there, and its own folder.
    """
    for user, manifest in manifests.items():
        lists = (manifest[kind] for kind in KINDS if isinstance(manifest.get(kind), dict))
        for name, wanted in (item for each in lists for item in each.items()):
            if str(wanted).startswith(("file:", "./", "../")) and ".." not in name:
                path = normpath(f"{user}/{wanted.removeprefix('file:')}")
                folder = path if path in manifests else folders.get(name)
                if folder:
                    yield user, name, folder


def _in_pnpm(modules: Path, folders: dict[str, str]) -> Iterator[tuple[Path, str, str]]:
    """The copies in pnpm's store, which has them under names such as `shop@file+libs+shop`."""
    for entry in sorted(modules.glob(".pnpm/*file+*")):
        for name, folder in folders.items():
            if entry.name.startswith((f"{name.replace('/', '+')}@file+", "file+")):
                yield entry / "node_modules" / name, name, folder
