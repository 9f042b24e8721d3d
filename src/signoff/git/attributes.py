"""Which filter a tree's attributes choose for a path. Nothing here runs a filter."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from signoff.files import temporary
from signoff.git.bare import NO_USER_CONFIG, create_bare
from signoff.git.repo import Repo
from signoff.git.run import Git, nul_separated
from signoff.git.vault import Vault

ATTRIBUTE_FILES = ":(glob)**/.gitattributes"
NO_FILTER = ("unspecified", "unset", "set")


class OwnAttributes(Struct, frozen=True):
    """The user's attributes that are in no commit."""

    clone: bytes = b""  # info/attributes, which outranks a tree's
    user: bytes = b""  # core.attributesFile, which a tree's outrank
    ignore_case: bool = False

    @property
    def filters(self) -> set[str]:
        rules = os.fsdecode(self.clone + b"\n" + self.user)
        return set(re.findall(r"(?m)^\s*[^#\s].*\sfilter=(\S+)", rules))


def own_attributes(repo: Repo) -> OwnAttributes:
    config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    named = repo.git.maybe("config", "--path", "core.attributesFile")
    files = repo.shared / "info/attributes", repo.root / (named or f"{config_home}/git/attributes")
    clone, user = (file.read_bytes() if file.is_file() else b"" for file in files)
    ignore_case = repo.git.maybe("config", "--bool", "core.ignoreCase") == "true"
    return OwnAttributes(clone, user, ignore_case)


def names_a_filter(vault: Vault, own: OwnAttributes, *trees: str) -> bool:
    """Whether any attributes mention a filter.

    It is quick, and lets most repositories skip the rest.
    """
    search = ("grep", "-laF", "filter=", *trees, "--", ATTRIBUTE_FILES)
    return bool(own.filters or vault.git.run(*search, fine=1))


def filters_for(
    vault: Vault, own: OwnAttributes, tree: str, paths: Iterable[str]
) -> dict[str, str]:
    """The filter's name for each of these paths that has one. They need not be in the tree."""
    # The vault's own attributes switch all filters off, so this needs another repository.
    with temporary(vault.folder / "tmp") as scratch:
        git_dir = scratch / "git"
        create_bare(git_dir, like=tree)
        (git_dir / "info").mkdir()
        (git_dir / "info/attributes").write_bytes(own.clone)
        (scratch / "attributes").write_bytes(own.user)
        git = Git(scratch, NO_USER_CONFIG).using(
            f"core.attributesFile={scratch / 'attributes'}",
            f"core.ignoreCase={own.ignore_case}",
            GIT_DIR=git_dir,
            GIT_OBJECT_DIRECTORY=vault.git_dir / "objects",
        )
        vault.git.mending(lambda: git.run("read-tree", tree))
        asked = nul_separated(list(paths))
        answer = git.run("check-attr", "--cached", "-z", "--stdin", "filter", stdin=asked)
    fields = os.fsdecode(answer).split("\0")[:-1]
    chosen = zip(fields[::3], fields[2::3], strict=True)
    return {path: name for path, name in chosen if name not in NO_FILTER}
