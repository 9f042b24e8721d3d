"""Sending the snapshots, commits and log of a fleet's job through the store, and fetching them."""

from pathlib import Path

from signoff.files import locked
from signoff.git.lfs import pointer_to, pointers_in
from signoff.git.repo import NOBODY
from signoff.git.vault import Vault, pack_objects, unpack_objects
from signoff.jobs.clones import with_clone
from signoff.jobs.folder import JobFolder
from signoff.jobs.spec import Spec
from signoff.store import jobs, transfers
from signoff.store.db import Store
from signoff.store.transfers import LogPiece, Pack

LFS_PREFIX = "lfs/"  # a pack with such a name holds one LFS file, and no git objects
MAX_LOG_BYTES = 20 * 2**20


def share_work(
    store: Store, folder: JobFolder, spec: Spec, lease: jobs.Lease, name: str, object_id: str
) -> None:
    """Store a snapshot or a commit under the lease. Call this before any record names it."""
    vault = folder.vault
    tip = object_id if name == "commit" else vault.commit(object_id, [spec.base], "Work", NOBODY)
    _share_lfs_files(store, vault, lease, tip, spec.base)
    pack = Pack(object_id, pack_objects(vault.git, tip, spec.base))
    with store.transaction() as tx:
        transfers.save_pack(tx, lease, f"{lease.round}/{name}", pack)


def _share_lfs_files(store: Store, vault: Vault, lease: jobs.Lease, tip: str, base: str) -> None:
    contents = vault.lfs_contents()
    if not contents:
        return
    with store.reading() as tx:
        shared = set(transfers.pack_ids(tx, lease.job).values())
    unshared = contents.keys() - shared
    for blob in pointers_in(vault.git, tip, f"^{base}").keys() & unshared:
        pack = Pack(blob, vault.read_stored(contents[blob]))
        with store.transaction() as tx:
            transfers.save_pack(tx, lease, f"{LFS_PREFIX}{blob}", pack)


def fetch_work(store: Store, folder: JobFolder, spec: Spec) -> None:
    """Put the job's base, and all of its work that the store has, in this machine's vault."""
    vault = folder.vault
    job = folder.path.name
    if not vault.has(f"bases/{spec.base}", spec.base):
        vault.import_commit(with_clone(folder.home, spec, Path.cwd()).repo, spec.base)
    with store.reading() as tx:
        object_ids = transfers.pack_ids(tx, job)
    for name, object_id in object_ids.items():
        if object_id in vault.lfs_contents() or vault.has(f"jobs/{job}/{name}", object_id):
            continue
        with store.reading() as tx:
            pack = transfers.find_pack(tx, job, name)
        if pack and name.startswith(LFS_PREFIX):
            pointer = vault.write(pointer_to(pack.data).text)
            vault.add_lfs_contents({pointer.id: vault.write(pack.data).id})
        elif pack:
            unpack_objects(vault.git, pack.data)
            vault.keep(f"{job}/{name}", pack.object_id)


def share_log(store: Store, folder: JobFolder, lease: jobs.Lease, start: int) -> int:
    """Store the log from the byte `start` on. Return the offset at which the stored part ends."""
    if start > MAX_LOG_BYTES or not folder.log.exists() or folder.log.stat().st_size <= start:
        return start
    with folder.log.open("rb") as log:
        log.seek(start)
        data = log.read(MAX_LOG_BYTES - start + 1)
    end = start + len(data)
    text = _storable(data)
    if end > MAX_LOG_BYTES:
        text += f"\n[The rest of the log is in {folder.log} on its worker.]\n"
    with store.transaction() as tx:
        transfers.save_log(tx, lease, LogPiece(start, text))
    return end


def _storable(data: bytes) -> str:
    """Each byte that the store cannot hold becomes one `?`, so that offsets stay true."""
    text = data.replace(b"\0", b"?").decode(errors="surrogateescape")
    return text.encode(errors="replace").decode()


def fetch_log(store: Store, folder: JobFolder, *, afresh: bool = False) -> None:
    """Add to this machine's copy of the log what it lacks.

    A runner that died here may have written more than it shared. The copy then does not end where
    a stored piece begins, and is written anew.
    """
    job = folder.path.name
    with locked(folder.path / "log.lock"), folder.log.open("ab") as log:
        with store.reading() as tx:
            pieces = transfers.log_from(tx, job, log.tell())
            if afresh or (pieces and pieces[0].start != log.tell()):
                log.truncate(0)
                pieces = transfers.log_from(tx, job, 0)
        log.writelines(piece.text.encode() for piece in pieces)
