"""Code search with no model and no index: git finds the candidates, and syntax sifts them."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct

from signoff.code import outline
from signoff.code.languages.table import language_of
from signoff.code.syntax import MAX_BYTES, grammar_of
from signoff.errors import SignoffError, require_count
from signoff.files import read_untrusted
from signoff.git.repo import find_repo
from signoff.git.run import Git, GitError
from signoff.text import decode, printable

Kind = Literal["definitions", "references", "outline", "grep", "files"]
LINE_LENGTH = 200
QUERY_LENGTH = 1000
MAX_HITS = 10_000
FILES_AT_ONCE = 200
SECONDS = 30
KEYWORDS = "def|class|function|func|fn|type|struct|enum|trait|interface|union|mod|module|namespace"
KEYWORDS += "|const|let|var|static|macro_rules|sub|proc|procedure|table|view|defp|defmodule|data"
DECLARED = rf"(?i:\b(?:{KEYWORDS})\b)[!* ]+(?:mut |\([^)]*\) *)?NAME\b"


class Hit(Struct, frozen=True):
    path: str
    line: int
    text: str


class Found(Struct, frozen=True):
    hits: list[Hit]
    truncated: bool
    note: str | None = None


def find(folder: Path, kind: Kind, query: str, path: str | None = None, limit: int = 100) -> Found:
    """Search the working tree that holds `folder`, or only `path`, which is relative to `folder`.

    For an outline, the query is the path of the file.
    """
    if not query.strip() or len(query) > QUERY_LENGTH or re.search(r"[\0\n]", f"{query}{path}"):
        message = f"The query must be one line of 1 to {QUERY_LENGTH:,} characters."
        raise SignoffError("bad-query", message)
    root = find_repo(folder).root
    within = query if kind == "outline" else path
    scope = _scope(root, folder / within if within else root)
    search = _Search(root, scope, require_count(limit, "limit", MAX_HITS))
    hits = list(islice(getattr(search, kind)(query), limit + 1))
    by_text = ", ".join(sorted(search.by_text))
    note = f"Matched as text, since there is no grammar for: {by_text}." if by_text else None
    return Found(hits[:limit], len(hits) > limit, note and printable(note))


def _scope(root: Path, path: Path) -> str:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
        message = f"{path} is outside the repository's files. Give a path under {root}."
        raise SignoffError("outside-repository", message)
    if not real.exists():
        raise SignoffError("no-such-path", f"{path} does not exist. `find files` lists what does.")
    return str(real.relative_to(root))


class _Search:
    def __init__(self, root: Path, scope: str, limit: int) -> None:
        self.root = root
        self.scope = scope
        self.limit = limit
        self.git = Git(root, {"GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C.UTF-8"}, timeout=SECONDS)
        self.by_text: set[str] = set()  # the kinds of file that were searched without syntax

    def files(self, query: str) -> Iterator[Hit]:
        pattern = (query if re.search(r"[*?\[]", query) else f"*{query}*").lower()
        for path in sorted(set(self._listed("--cached", "--others"))):
            forms = (path.lower(), path.lower().rpartition("/")[2], f"/{path.lower()}")
            is_match = any(fnmatchcase(form, pattern) for form in forms)
            if is_match and os.path.lexists(self.root / path):
                yield Hit(printable(path), 1, "")

    def grep(self, query: str) -> Iterator[Hit]:
        try:
            re.compile(query)
            paths = list(self._matching("-l", "-P", "-e", query))
        except (re.error, RecursionError, OverflowError, GitError) as error:
            cause = getattr(error, "message", str(error)).rpartition("fatal: ")[2]
            message = f"This regular expression cannot be used: {cause}. Escape what is literal."
            raise SignoffError("bad-query", message) from None
        most = f"--max-count={self.limit + 1}"
        for start in range(0, len(paths), FILES_AT_ONCE):
            some = [row[0] for row in paths[start : start + FILES_AT_ONCE]]
            for path, line, text in self._grep(["--no-index", "-n", most, "-P", "-e", query], some):
                yield _hit(path, int(line), text)

    def definitions(self, query: str) -> Iterator[Hit]:
        name = _name_in(query)
        for path, lines in self._lines_with(name).items():
            if not _may_define(path, name, lines.values()):
                continue
            text = self._parseable(path)
            if text:
                defined = outline.definitions(str(grammar_of(path)), text)
                found = [each.line for each in defined if each.name == name]
            else:
                declared = re.compile(DECLARED.replace("NAME", re.escape(name)))
                found = [line for line, text in lines.items() if declared.search(text)]
            yield from self._hits(path, found, lines, by_syntax=bool(text))

    def references(self, query: str) -> Iterator[Hit]:
        name = _name_in(query)
        for path, lines in self._lines_with(name).items():
            text = self._parseable(path)
            found = outline.references(str(grammar_of(path)), text, name) if text else list(lines)
            yield from self._hits(path, found, lines, by_syntax=bool(text))

    def outline(self, _: str) -> Iterator[Hit]:
        path = self.scope
        if not (self.root / path).is_file() or not self._listed("--cached", "--others"):
            raise SignoffError(
                "bad-query", f"An outline is of a tracked or new file. {path} is not."
            )
        lines = dict(enumerate(self._read(path).split("\n"), 1))
        text = self._parseable(path)
        if text:
            for each in outline.definitions(str(grammar_of(path)), text):
                yield Hit(printable(path), each.line, "  " * each.depth + _shown(lines[each.line]))
        else:
            heading = re.compile(DECLARED.replace("NAME", r"\w+") + "|^#+ ")
            found = [line for line, text in lines.items() if heading.search(text[:LINE_LENGTH])]
            self.by_text.add(Path(path).suffix or path)
            yield from self._hits(path, found, lines, by_syntax=False)

    def _hits(
        self, path: str, found: list[int], lines: dict[int, str], *, by_syntax: bool
    ) -> Iterator[Hit]:
        for line in filter(lines.__contains__, dict.fromkeys(found)):
            if not by_syntax:
                self.by_text.add(Path(path).suffix or path)
            yield _hit(path, line, lines[line])

    def _lines_with(self, name: str) -> dict[str, dict[int, str]]:
        files: dict[str, dict[int, str]] = {}
        for path, line, text in self._matching("-n", "-wF", "-e", name):
            files.setdefault(path, {})[int(line)] = text[: 5 * LINE_LENGTH]
        return dict(sorted(files.items(), key=lambda item: grammar_of(item[0]) is None))

    def _matching(self, *options: str) -> Iterator[tuple[str, ...]]:
        """Grep the tracked files, and then the new ones.

        One `git grep --untracked` would leave out tracked files that .gitignore names.
        """
        yield from self._grep(list(options), [self.scope])
        new = [path for path in self._listed("--others") if not path.endswith("/")]
        for start in range(0, len(new), FILES_AT_ONCE):
            yield from self._grep(["--no-index", *options], new[start : start + FILES_AT_ONCE])

    def _grep(self, options: list[str], paths: list[str]) -> list[tuple[str, ...]]:
        plain = ("--no-color", "--no-column", "--no-recurse-submodules", "--no-line-number", "-zI")
        output = os.fsdecode(self.git.run("grep", *plain, *options, "--", *paths, fine=1))
        if "-l" in options:
            return [(path,) for path in output.split("\0")[:-1]]
        return re.findall(r"([^\0]+)\0(\d+)\0(.*)\n", output)

    def _listed(self, *which: str) -> list[str]:
        return self.git.fields("ls-files", "-z", *which, "--exclude-standard", "--", self.scope)

    def _parseable(self, path: str) -> str | None:
        if grammar_of(path) in (None, *outline.NO_DEFINITIONS):
            return None
        text = self._read(path)
        return text if len(text) < MAX_BYTES else None

    def _read(self, path: str) -> str:
        return decode(read_untrusted(self.root, self.root / path, MAX_BYTES) or b"")


def _may_define(path: str, name: str, lines: Iterable[str]) -> bool:
    """Whether one of these lines could define the name. If not, the slow parse is spared."""
    language = language_of(path)
    bare = language.bare_definition if language else "NAME"
    pattern = f"{DECLARED}|{bare}" if bare else DECLARED
    definition = re.compile(pattern.replace("NAME", re.escape(name)))
    return any(definition.search(line) for line in lines)


def _name_in(query: str) -> str:
    """Of `Invoice.add` or `rates::rank()`, the last name."""
    if not re.fullmatch(r"[\w$.:#]*[\w$](\(\))?", query.strip()):
        message = f"`{query}` is not a name. To search for other text, use `find grep`."
        raise SignoffError("bad-query", message)
    return str(re.findall(r"[\w$]+", query)[-1])


def _hit(path: str, line: int, text: str) -> Hit:
    return Hit(printable(path), line, _shown(text))


def _shown(text: str) -> str:
    text = printable(text.strip().removeprefix("\ufeff"))
    return text if len(text) <= LINE_LENGTH else f"{text[:LINE_LENGTH]}..."
