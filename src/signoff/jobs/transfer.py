"""How a fleet's job travels: its snapshots and its log go through the store."""

import base64
from pathlib import Path

from signoff.files import locked
from signoff.git.lfs import pointer_to, pointers_in
from signoff.git.repo import NOBODY
from signoff.git.vault import Vault, pack_objects, unpack_objects
from signoff.jobs.clones import here
from signoff.jobs.folder import JobFolder
from signoff.jobs.spec import Spec
from signoff.store import jobs
from signoff.store.db import Store

LFS_ROW = "lfs/"  # the start of the name of a row that holds an LFS file, and no pack
MAX_LOG_BYTES = 20 * 2**20


def share(
    store: Store, folder: JobFolder, spec: Spec, lease: jobs.Lease, name: str, object_id: str
) -> None:
    """Store a snapshot or a commit under the lease, before any record names it."""
    if not spec.origin:
        return
    vault = folder.vault
    tip = object_id if name == "commit" else vault.commit(object_id, [spec.base], "Work", NOBODY)
    _share_lfs(store, vault, lease, tip, spec.base)
    _put(store, lease, f"{lease.round}/{name}", object_id, pack_objects(vault.git, tip, spec.base))


def _share_lfs(store: Store, vault: Vault, lease: jobs.Lease, tip: str, base: str) -> None:
    contents = vault.lfs_contents()
    if not contents:
        return
    with store.reading() as tx:
        rows = tx.rows("SELECT object FROM packs WHERE job = :job", job=lease.job)
    unshared = contents.keys() - {row["object"] for row in rows}
    for blob in pointers_in(vault.git, tip, f"^{base}").keys() & unshared:
        _put(store, lease, f"{LFS_ROW}{blob}", blob, vault.read_stored(contents[blob]))


def _put(store: Store, lease: jobs.Lease, name: str, object_id: str, data: bytes) -> None:
    text = base64.b64encode(data).decode()
    with store.transaction() as tx:
        if jobs.is_held(tx, lease):
            key = {"job": lease.job, "name": name}
            tx.change("DELETE FROM packs WHERE job = :job AND name = :name", **key)
            tx.insert("packs", **key, object=object_id, data=text)


def fetch_work(store: Store, folder: JobFolder, spec: Spec) -> None:
    """Have this machine's vault hold the job's base and all that has been shared of it."""
    vault, job = folder.vault, folder.path.name
    if not spec.origin:
        return
    if not vault.has(f"bases/{spec.base}", spec.base):
        vault.import_commit(here(folder.home, spec, Path.cwd()).repo, spec.base)
    with store.reading() as tx:
        packs = tx.rows("SELECT name, object FROM packs WHERE job = :job", job=job)
    for name, object_id in ((pack["name"], pack["object"]) for pack in packs):
        if object_id in vault.lfs_contents() or vault.has(f"jobs/{job}/{name}", object_id):
            continue
        with store.reading() as tx:
            sql = "SELECT * FROM packs WHERE job = :job AND name = :name"
            row = tx.row(sql, job=job, name=name)
        if row and name.startswith(LFS_ROW):
            content = base64.b64decode(row["data"])
            pointer = vault.write(pointer_to(content).text)
            vault.add_lfs_contents({pointer.id: vault.write(content).id})
        elif row:
            unpack_objects(vault.git, base64.b64decode(row["data"]))
            vault.keep(f"{job}/{name}", row["object"])


def share_log(store: Store, folder: JobFolder, lease: jobs.Lease, start: int) -> int:
    """Store the log from that byte on, and give where that ends."""
    if start > MAX_LOG_BYTES or not folder.log.exists() or folder.log.stat().st_size <= start:
        return start
    with folder.log.open("rb") as log:
        log.seek(start)
        data = log.read(MAX_LOG_BYTES - start + 1)
    rest = f"\n[The rest of the log is in {folder.log} on its worker.]\n"
    # One byte for each that the store cannot hold, since readers go by offsets.
    text = (
        data.replace(b"\0", b"?").decode(errors="surrogateescape").encode(errors="replace").decode()
    )
    text += rest * (start + len(data) > MAX_LOG_BYTES)
    with store.transaction() as tx:
        if jobs.is_held(tx, lease):
            tx.change(
                "DELETE FROM logs WHERE job = :job AND start = :start", job=lease.job, start=start
            )
            tx.insert("logs", job=lease.job, start=start, text=text)
    return start + len(data)


def fetch_log(store: Store, folder: JobFolder, *, afresh: bool = False) -> None:
    """Add to this machine's copy what it lacks. A dead runner may have left more than it shared."""
    sql = "SELECT * FROM logs WHERE job = :job AND start >= :size ORDER BY start"
    with locked(folder.path / "log.lock"), folder.log.open("ab") as log:
        with store.reading() as tx:
            rows = tx.rows(sql, job=folder.path.name, size=log.tell())
            if afresh or (rows and rows[0]["start"] != log.tell()):
                rows = tx.rows(sql, job=folder.path.name, size=log.truncate(0))
        log.writelines(row["text"].encode() for row in rows)
