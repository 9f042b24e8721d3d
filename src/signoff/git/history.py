"""The `.git` that a sandbox is shown: the user's tags and main branches, cut off at the base."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from signoff.git.bare import HISTORY, NO_USER_CONFIG, create_bare, shallow_commits
from signoff.git.layers import link_shared, pack_rest
from signoff.git.repo import Repo
from signoff.git.run import Git, line_separated, nul_separated
from signoff.git.vault import Vault

USUAL_BRANCHES = ("main", "master", "trunk", "develop")
REMOTES = ("origin", "upstream")
UNNAMED = "signoff-work"  # the branch, if none of the user's is at the base
# The ways in which tests call `git describe`: plain, with `--tags`, and as setuptools-scm and most
# release tools do.
DESCRIBE = ((), ("--tags",), ("--tags", "--match=*[0-9]*"), ("--tags", "--match=v[0-9]*"))
# A repository may have several series of tags, like `api/v1` and `web/v2`. The latest tag of each
# series is kept if it is within this many commits.
SERIES_REACH = 1000
WHOLE_REACH = 10_000  # the most commits that are copied just so that history is not shallow
SHARED_REACH = 1000  # the packs of older commits are not shared, so that they go in the end
LAYER_DEPTHS = (32, 4, 1, 0)  # commits before the base
Graph = dict[str, list[str]]  # each commit's parents, with children first


class History(Struct, frozen=True):
    """All that decides what the `.git` holds."""

    base: str
    head: str  # the base, or its parent if the base holds uncommitted edits
    branch: str
    default: str | None
    # Each main branch by its ref, moved back to the last commit that it shares with the base.
    branches: dict[str, str]
    # Each tag's id and commit, by its ref. Tags after the base are here too, but are not copied.
    tags: dict[str, tuple[str, str]]
    abbreviation: int
    shallow: list[str]  # where the user's own history is cut off
    expanded: list[str]  # files whose content in a checkout is not what git stores

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:32]


def read_history(vault: Vault, repo: Repo, base: str, head: str, expanded: list[str]) -> History:
    """Collect what decides the `.git` for a base, without copying anything yet."""
    git = _reading(repo)
    short = git.maybe("rev-parse", "-q", "--verify", "--short", f"{head}^0")
    if not short:  # the user's repository has lost it, and the vault has its last commits
        shallow = shallow_commits(vault.git_dir)
        return History(base, base, UNNAMED, None, {}, {}, 7, shallow, expanded)
    fields = "--format=%(refname) %(objectname) %(*objectname)"
    rows = [line.split(" ") for line in git.text("for-each-ref", fields).split("\n") if line]
    tags = {ref: (own, peeled or own) for ref, own, peeled in rows if ref.startswith("refs/tags/")}
    tips = {ref: commit for ref, commit, _ in rows}
    current = git.maybe("symbolic-ref", "-q", "HEAD")
    default = _default_branch(git, tips)
    branches = _main_branches(git, head, tips, default)
    branch = _name_for(head, tips, current, default, branches)
    shallow = shallow_commits(repo.shared)
    return History(base, head, branch, default, branches, tags, len(short), shallow, expanded)


def write_history(vault: Vault, repo: Repo, history: History, folder: Path) -> None:
    """Build the `.git` in `folder`. Only the base, its ancestors and their tags are copied."""
    source = _reading(repo) if repo.find_commit(history.head) else vault.git
    graph = _graph(source, history.head)
    is_whole = len(graph) <= WHOLE_REACH and _uses_setuptools_scm(vault, history.base)
    kept = set(graph) if is_whole else _commits_to_keep(source, history, graph)
    ends = [c for c in kept if c in history.shallow or not kept.issuperset(graph[c])]
    refs = history.branches | {f"refs/heads/{history.branch}": history.base}
    refs |= {ref: own for ref, (own, commit) in history.tags.items() if commit in kept}

    create_bare(folder, like=history.base)
    git = Git(folder, {**NO_USER_CONFIG, "GIT_DIR": str(folder)})
    if ends:
        (folder / "shallow").write_bytes(line_separated(sorted(ends)))
    recent = set(list(graph)[:SHARED_REACH])
    linked = link_shared(vault.folder.glob("views/history-*"), recent, folder)
    with _borrowing(folder, [vault.git_dir, repo.shared]):
        pack_rest(git, linked, _layer_commits(history, graph, kept), list(refs.values()))
    # One file, since a repository may have thousands of tags.
    (folder / "packed-refs").write_bytes(line_separated([f"{refs[r]} {r}" for r in sorted(refs)]))
    git.run("symbolic-ref", "HEAD", f"refs/heads/{history.branch}")
    default = f"refs/remotes/origin/{history.default}"
    if default in refs:
        git.run("symbolic-ref", "refs/remotes/origin/HEAD", default)
    git.run("config", "core.bare", "false")
    git.run("config", "core.abbrev", str(history.abbreviation))
    git.run("read-tree", history.base)
    if history.expanded:  # or `git status` and `git describe --dirty` would call them edited
        paths = nul_separated(history.expanded)
        git.run("update-index", "--assume-unchanged", "-z", "--stdin", stdin=paths)


def default_branch(repo: Repo) -> str | None:
    """The name of the repository's main branch, as a ref that exists here."""
    refs = repo.git.text("for-each-ref", "--format=%(refname)").split("\n")
    name = _default_branch(repo.git, dict.fromkeys(refs, ""))
    return name if not name or f"refs/heads/{name}" in refs else f"origin/{name}"


def _reading(repo: Repo) -> Git:
    return repo.git.using(GIT_NO_REPLACE_OBJECTS=1)  # a replacement can lead to later commits


def _default_branch(git: Git, tips: dict[str, str]) -> str | None:
    named = git.maybe("symbolic-ref", "-q", "refs/remotes/origin/HEAD") or ""
    current = git.maybe("symbolic-ref", "-q", "HEAD") or ""
    candidates = (
        named.removeprefix("refs/remotes/origin/"),
        *USUAL_BRANCHES,
        current.removeprefix("refs/heads/"),
    )
    for name in candidates:
        if f"refs/heads/{name}" in tips or f"refs/remotes/origin/{name}" in tips:
            return name
    return None


def _main_branches(
    git: Git, head: str, tips: dict[str, str], default: str | None
) -> dict[str, str]:
    """The branches that tests compare with, here and on the usual remotes."""
    found = {}
    for name in filter(None, dict.fromkeys([default, *USUAL_BRANCHES])):
        for ref in (f"refs/heads/{name}", *(f"refs/remotes/{each}/{name}" for each in REMOTES)):
            tip = tips.get(ref)
            shared = git.maybe("merge-base", head, tip) if tip and tip != head else tip
            if shared:
                found[ref] = shared
    # A worker's clone has only the remote one, and a repository with no origin only the local.
    both = f"refs/heads/{default}", f"refs/remotes/origin/{default}"
    either = found.get(both[0]) or found.get(both[1])
    return dict.fromkeys(both, either) | found if either else found


def _name_for(
    head: str,
    tips: dict[str, str],
    current: str | None,
    default: str | None,
    branches: dict[str, str],
) -> str:
    """The user's current branch if it is at the base, or else another that is there."""
    at_head = [ref for ref, tip in (tips | branches).items() if tip == head]
    own = [ref for ref in at_head if not ref.startswith("refs/heads/signoff/")]
    for ref in (current, f"refs/heads/{default}", *own):
        if ref and ref in at_head and ref.startswith("refs/heads/"):
            return ref.removeprefix("refs/heads/")
    return UNNAMED


def _graph(git: Git, head: str) -> Graph:
    listing = git.text("rev-list", "--parents", "--date-order", head, "--")
    return {commit: parents for commit, *parents in map(str.split, listing.split("\n"))}


def _uses_setuptools_scm(vault: Vault, base: str) -> bool:
    """It warns of a shallow history, and many test suites turn warnings into errors."""
    search = ("grep", "-lE", "setuptools[_-]scm|hatch-vcs", base)
    files = ("*pyproject.toml", "*setup.py", "*setup.cfg")
    return bool(vault.git.run(*search, "--", *files, fine=1))


def _commits_to_keep(git: Git, history: History, graph: Graph) -> set[str]:
    """The commits to copy: the newest ones, and every commit since each main branch and last tag.

    With those, `git describe` and the like count the same distances as in the user's clone.
    """
    order = list(graph)
    place = {commit: number for number, commit in enumerate(order)}
    last = HISTORY - 2
    for landmark in {*history.branches.values(), *_last_tags(git, history, place)} & place.keys():
        since = git.text("rev-list", "--boundary", history.head, f"^{landmark}", "--")
        needed = [landmark, *since.replace("-", "").split()]
        last = max(last, *(place[commit] for commit in needed))
    newest = order[: last + 1]
    # In a shallow history, a commit has all of its parents or none. So their parents are kept too,
    # and the history ends at those.
    return {*newest, *(parent for commit in newest for parent in graph[commit])}


def _last_tags(git: Git, history: History, place: dict[str, int]) -> set[str]:
    """The commits of the tags that tests are likely to describe the base by."""
    reachable = {ref: commit for ref, (_, commit) in history.tags.items() if commit in place}
    if not reachable:
        return set()
    names = [git.maybe("describe", "--abbrev=0", *how, history.head) for how in DESCRIBE]
    described = {commit for ref, commit in reachable.items() if ref[len("refs/tags/") :] in names}
    series: dict[str, str] = {}
    for ref, commit in sorted(reachable.items(), key=lambda tag: place[tag[1]]):
        if place[commit] < SERIES_REACH:
            series.setdefault(re.split(r"\d", ref)[0], commit)
    return described | set(series.values())


def _layer_commits(history: History, graph: Graph, kept: set[str]) -> list[str]:
    """The commits at which to divide the view's objects into packs, oldest first.

    Most objects then lie in the pack of an old commit, which other branches descend from too.
    """
    line = [history.head]
    while len(line) <= max(LAYER_DEPTHS) and kept.intersection(graph[line[-1]][:1]):
        line.append(graph[line[-1]][0])
    chosen = {line[min(depth, len(line) - 1)] for depth in LAYER_DEPTHS}
    chosen.update(history.branches.values())
    return [commit for commit in reversed(line) if commit in chosen]


@contextmanager
def _borrowing(folder: Path, sources: list[Path]) -> Iterator[None]:
    """List other repositories as alternates, but only while objects are copied from them."""
    alternates = folder / "objects/info/alternates"
    alternates.write_bytes(line_separated([os.fspath(each / "objects") for each in sources]))
    yield
    alternates.unlink()
