"""Comments on lines of a job's diff, and the message that takes them to its agent."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from signoff.errors import SignoffError
from signoff.git.tree import Tree
from signoff.goals.answers import QUOTED_LINE
from signoff.jobs.folder import JobFolder
from signoff.jobs.patch import latest_tree
from signoff.jobs.record import spec_of
from signoff.store.db import Store
from signoff.store.jobs import JobRow
from signoff.text import printable
from signoff.words import cut

LONGEST_QUOTE = 2000  # a minified file is one line


class LineComment(Struct, frozen=True):
    path: str
    line: int  # from 1
    text: str
    side: Literal["new", "old"] = "new"  # `old` numbers the base's lines, for one that was removed


def message_with(
    store: Store, folder: JobFolder, row: JobRow, note: str, comments: Sequence[LineComment]
) -> str:
    """The note, and then each comment under its file, its line's number and that line's text."""
    comments = [each for each in comments if each.text.strip()]
    if not comments:
        return note
    trees = {
        "new": Tree(folder.vault, latest_tree(store, folder, row)),
        "old": Tree(folder.vault, spec_of(row).base),
    }
    parts = [note, *(_worded(each, trees[each.side]) for each in comments)]
    return "\n\n".join(filter(None, parts))


def _worded(comment: LineComment, tree: Tree) -> str:
    paths = {printable(path): path for path in tree.entries}
    lines = tree.text(paths.get(comment.path, comment.path)).removesuffix("\n").split("\n")
    if comment.path not in paths or not 1 <= comment.line <= len(lines):
        message = f"The work has no line {comment.line} in {comment.path}, so nothing was sent."
        raise SignoffError("unknown-line", f"{message} Name a line of its diff.")
    quote = cut(lines[comment.line - 1].rstrip(), LONGEST_QUOTE)
    when = " (as it was before your change)" if comment.side == "old" else ""
    place = f"On {comment.path}:{comment.line}{when}"
    return f"{place}\n{QUOTED_LINE}{quote}\n{comment.text.strip()}"
