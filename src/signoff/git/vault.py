"""The private bare repository that owns the objects of one repository's jobs."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from signoff.errors import SignoffError
from signoff.files import locked, remove, temporary, write_private
from signoff.git.lfs import LfsStore, pointers_in, store_of
from signoff.git.repo import Repo
from signoff.git.run import Git, GitError, line_separated, nul_separated, read_objects

HISTORY = 50  # commits before a base that are copied, and that its agent can read
SUBMODULE, SYMLINK, FILE = "160000", "120000", "100644"
CONTENTS = "contents.json"
CACHES = ("tmp", "spare", "views", "runs", "builds", "installed")  # folders that hold no work
NO_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
}
SETTINGS = (
    *("core.attributesFile=/dev/null", "core.excludesFile=/dev/null", "core.safecrlf=false"),
    *("core.fsync=loose-object", "core.fsyncMethod=batch", "core.compression=1"),
)
# These override a tree's own attributes, so that only line ends can differ between a file and its
# blob.
ATTRIBUTES = "* -filter -ident -working-tree-encoding\n"


class Entry(Struct, frozen=True):
    mode: str
    id: str


class Difference(Struct, frozen=True):
    path: str
    old: Entry | None
    new: Entry | None


class Vault(Struct, frozen=True):
    """Signoff's own git repository for the jobs of one of the user's repositories.

    Git runs here without the user's config, so an agent's .gitattributes cannot make it run a
    filter.

    Trees hold files as git stores them. Where that is an LFS pointer or ciphertext, the vault may
    also have the file's content, which is then what checkouts and `read` give.
    """

    folder: Path
    jobs: tuple[Path, ...] = ()  # the folders of the jobs whose encrypted files may be read

    @property
    def git_dir(self) -> Path:
        return self.folder / "objects.git"

    @property
    def git(self) -> Git:
        return Git(self.folder, {**NO_USER_CONFIG, "GIT_DIR": str(self.git_dir)}, SETTINGS)

    @property
    def spares(self) -> Path:
        """Checkouts that wait to be reused."""
        return self.folder / "spare"

    def drop_spares(self) -> None:
        with suppress(OSError):  # renamed first, so that nobody takes one that is half gone
            remove(self.spares.rename(self.folder / "tmp" / uuid.uuid4().hex))

    def take_over(self, old: "Vault") -> None:
        """Move all that another vault of the same repository has into this one."""
        if not old.folder.exists():
            return
        if not self.folder.exists():
            old.folder.rename(self.folder)
            return
        with locked(self.folder / "lock"):
            self.add_lfs_contents(old.lfs_contents())
            ends = {*shallow_commits(self.git_dir), *shallow_commits(old.git_dir)}
            if ends:
                write_private(self.git_dir / "shallow", "".join(f"{end}\n" for end in ends))
            caches = shutil.ignore_patterns("*.lock", "lock", *CACHES)
            shutil.copytree(
                old.folder, self.folder, ignore=caches, copy_function=_link, dirs_exist_ok=True
            )
        remove(old.folder)

    def import_commit(self, repo: Repo, commit: str) -> None:
        """Copy a commit and its recent history from the user's repository, creating the vault
        first.
        """
        ref = f"refs/bases/{commit}"
        with locked(self.folder / "lock"):
            if not self.git_dir.exists():
                with temporary(self.folder / "tmp") as scratch:
                    create_bare(scratch / "new", like=commit)
                    (scratch / "new/info").mkdir()
                    (scratch / "new/info/attributes").write_text(ATTRIBUTES)
                    (scratch / "new").rename(self.git_dir)
            if self.git.maybe("rev-parse", "-q", "--verify", ref):
                return
            for stale in ("shallow", ref):
                (self.git_dir / f"{stale}.lock").unlink(missing_ok=True)
            try:
                fetch(self.git, repo.shared, commit, ref)
            except GitError as error:
                if "promisor" not in error.message:
                    raise
                raise SignoffError(
                    "missing-objects",
                    f"This partial clone lacks some files of {commit[:12]}. To download them, "
                    "check that commit out once, with `git sparse-checkout disable`.",
                ) from None

    def export_commit(self, repo: Repo, commit: str, known: str) -> None:
        """Copy what `commit` adds to `known` into the user's repository."""
        repo.require_room(known)
        self.export_lfs(repo, commit, known)
        unpack_objects(repo.git.using(*SETTINGS), pack_objects(self.git, commit, known))

    def export_lfs(self, repo: Repo, new: str, known: str) -> None:
        """Put the LFS objects that `new` adds to `known` into the user's LFS store.

        Give two commits or two trees.
        """
        contents = self.lfs_contents()
        if not contents:
            return
        store = store_of(repo)
        for blob, pointer in pointers_in(self.git, new, f"^{known}").items():
            if blob in contents and not store.has(pointer):
                store.add(self.read_stored(contents[blob]))

    def import_lfs(self, store: LfsStore, tree: str) -> None:
        """Copy in the content of a tree's LFS files, as far as this store has it."""
        if not store.exists():
            return
        known = self.lfs_contents()
        files = {
            blob: str(store.file(pointer))
            for blob, pointer in pointers_in(self.git, self.tree(tree)).items()
            if blob not in known and store.has(pointer)
        }
        if files:
            copy = ("hash-object", "-w", "--no-filters", "--stdin-paths")
            copies = self.git.text(*copy, stdin=line_separated(list(files.values()))).split()
            self.add_lfs_contents(dict(zip(files, copies, strict=True)))

    def lfs_contents(self) -> dict[str, str]:
        """For each LFS pointer whose content the vault has, the id of the blob that holds it."""
        return _read_map(self.folder / CONTENTS)

    def add_lfs_contents(self, contents: dict[str, str]) -> None:
        _add_to_map(self.folder / CONTENTS, contents)

    def add_job_content(self, stored: str, content: str) -> None:
        """Note the plain content of a file that the agent wrote and that is stored encrypted.

        The note is in the job's own folder, so other jobs see only the ciphertext.
        """
        _add_to_map(self.jobs[0] / CONTENTS, {stored: content})

    def contents(self) -> dict[str, str]:
        """For each pointer or ciphertext whose content is known, the blob that holds it."""
        found = self.lfs_contents()
        for job in self.jobs:
            found |= _read_map(job / CONTENTS)
        return found

    def with_contents(self, tree: str) -> str:
        """The tree as a checkout shows it, with content in place of pointers and ciphertext."""
        contents = self.contents()
        files = regular_files(self.entries(tree)) if contents else {}
        edits = {p: Entry(e.mode, contents[e.id]) for p, e in files.items() if e.id in contents}
        return self.edit(tree, edits)

    def has(self, name: str, object_id: str) -> bool:
        return self.git_dir.exists() and self.git.maybe("rev-parse", f"refs/{name}") == object_id

    def keep(self, name: str, object_id: str) -> None:
        """Point the ref `refs/jobs/NAME` at an object, so that git keeps it."""
        # A git that was killed may have left its lock behind.
        (self.git_dir / f"refs/jobs/{name}.lock").unlink(missing_ok=True)
        self.git.run("update-ref", f"refs/jobs/{name}", object_id)

    def forget(self, job: str) -> None:
        """Delete all of a job's refs."""
        listing = ("for-each-ref", "--format=delete %(refname)", f"refs/jobs/{job}/")
        self.git.run("update-ref", "--stdin", stdin=self.git.run(*listing))

    def commit(
        self, tree: str, parents: Iterable[str], message: str, author: tuple[str, str]
    ) -> str:
        git = self.git.using(f"user.name={author[0]}", f"user.email={author[1]}")
        options = (part for parent in parents for part in ("-p", parent))
        return git.text("commit-tree", tree, *options, stdin=message.encode())

    def tree(self, revision: str) -> str:
        return self.git.text("rev-parse", f"{revision}^{{tree}}")

    def entries(self, tree: str) -> dict[str, Entry]:
        return list_tree(self.git, tree)

    def differences(self, old: str, new: str) -> list[Difference]:
        fields = self.git.fields("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new)
        found = []
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = header[1:].split()
            found.append(Difference(path, _entry(old_mode, old_id), _entry(new_mode, new_id)))
        return found

    def patch(self, old: str, new: str) -> bytes:
        return self.git.run("diff-tree", "-r", "-p", "--binary", old, new)

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """The size of what `read` gives for each blob."""
        sources = self._sources(blobs)
        asked = line_separated(list(sources.values()))
        listing = self.git.text("cat-file", "--batch-check=%(objectsize)", stdin=asked)
        return dict(zip(sources, map(int, listing.split()), strict=True))

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Each blob's content as tests see it. `read_stored` gives a pointer or ciphertext."""
        sources = self._sources(blobs)
        found = read_objects(self.git, sources.values())
        return {blob: found[source] for blob, source in sources.items()}

    def read_stored(self, blob: str) -> bytes:
        return self.git.run("cat-file", "blob", blob)

    def _sources(self, blobs: Iterable[str]) -> dict[str, str]:
        contents = self.contents()
        return {blob: contents.get(blob, blob) for blob in blobs}

    def write(self, content: bytes, mode: str = FILE) -> Entry:
        return Entry(mode, self.git.text("hash-object", "-w", "--stdin", stdin=content))

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """A tree with these paths replaced, or removed by None."""
        if not edits:
            return tree
        gone = Entry("0", "0" * len(tree))
        rows = [f"{(e or gone).mode} {(e or gone).id}\t{path}" for path, e in edits.items()]
        with temporary(self.folder / "tmp") as scratch:
            git = self.git.using(GIT_INDEX_FILE=scratch / "index")
            git.run("read-tree", tree)
            git.run("update-index", "-z", "--index-info", stdin=nul_separated(sorted(rows)))
            return git.text("write-tree")


def create_bare(folder: Path, like: str) -> None:
    """An empty repository whose ids are as long as the one given."""
    kind = "sha256" if len(like) == 64 else "sha1"
    git = Git(folder.parent, NO_USER_CONFIG)
    git.run("init", "-q", "--bare", "--template=", f"--object-format={kind}", str(folder))


def fetch(git: Git, source: Path, commit: str, ref: str) -> None:
    command = [
        *("fetch", "-q", "--keep", "--no-tags", "--no-write-fetch-head", "--update-head-ok"),
        "--upload-pack=git -c 'safe.directory=*' -c pack.compression=1 upload-pack",
        *(str(source), f"+{commit}:{ref}"),
    ]
    try:
        git.run(*command, f"--depth={HISTORY}")
    except GitError:  # a partial clone has no old files to give
        git.run(*command, "--depth=1")


def pack_objects(source: Git, tip: str, known: str) -> bytes:
    wanted = line_separated([tip, f"^{known}"])
    return source.run("pack-objects", "-q", "--revs", "--stdout", stdin=wanted)


def unpack_objects(target: Git, pack: bytes) -> None:
    target.run("unpack-objects", "-q", stdin=pack)


def list_tree(git: Git, tree: str) -> dict[str, Entry]:
    rows = (row.partition("\t") for row in git.fields("ls-tree", "-r", "-z", "--full-tree", tree))
    return {path: Entry(header[:6], header.rpartition(" ")[2]) for header, _, path in rows}


def regular_files(entries: dict[str, Entry]) -> dict[str, Entry]:
    """Without links and submodules, which no filter touches."""
    return {path: e for path, e in entries.items() if e.mode not in (SYMLINK, SUBMODULE)}


def shallow_commits(git_dir: Path) -> list[str]:
    """The commits at which a repository's history is cut off."""
    file = git_dir / "shallow"
    return file.read_text().split() if file.exists() else []


def _link(source: str, target: str) -> None:
    with suppress(FileExistsError):
        os.link(source, target)


def _read_map(file: Path) -> dict[str, str]:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


def _add_to_map(file: Path, more: dict[str, str]) -> None:
    with locked(file.with_suffix(".lock")):
        write_private(file, json.dumps(_read_map(file) | more))


def _entry(mode: str, object_id: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, object_id)
