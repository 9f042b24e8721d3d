"""Templates. Every value is escaped, and control characters are spelt out."""

import re
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path, PurePosixPath

import jinja2
import pygments
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, find_lexer_class_for_filename

from signoff.config.durations import format_duration
from signoff.jobs.account import (
    account_of,
    cost_by_agent,
    cost_by_model,
    dollars,
    withdrawals_first,
)
from signoff.jobs.line_account import MEANINGS, lines_to_read
from signoff.jobs.record import Job
from signoff.proof.lines.status import Status, label, tally
from signoff.text import for_display, visible
from signoff.web.patch import Line
from signoff.words import headline, iso

STATIC = Path(__file__).with_name("static")
MAX_HIGHLIGHTED = 50_000  # letters in one hunk, since a lexer can be slow on odd text
FORMATTER = HtmlFormatter(nowrap=True)


def render(template: str, **values: object) -> str:
    return TEMPLATES.get_template(f"{template}.html").render(values)


def _shown(value: object) -> object:
    if type(value) is str:
        return for_display(value)
    return "" if value is None else value


def _prose(text: str | None) -> Markup:
    """One of Signoff's own messages as HTML, with names between backticks shown as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(_shown(text)))))


def _highlighted(lines: list[Line]) -> Iterator[tuple[Line, Markup]]:
    for is_code, group in groupby(lines, lambda line: bool(line.old or line.new)):
        hunk = list(group)
        texts = [visible(line.text) for line in hunk]
        marked = list(map(escape, texts))
        code = "\n".join([*texts, ""])
        if is_code and len(code) <= MAX_HIGHLIGHTED:
            rows = _as_html(code, PurePosixPath(hunk[0].path).name).split("\n")[:-1]
            if len(rows) == len(hunk):
                marked = list(map(Markup, rows))  # Pygments has escaped them
        yield from zip(hunk, marked, strict=True)


@lru_cache(64)  # an open page asks for the same code at every update
def _as_html(code: str, file_name: str) -> str:
    return pygments.highlight(code, _lexer(file_name), FORMATTER)


def _by_file(lines: list[Line]) -> list[tuple[str, list[Line]]]:
    return [(path, list(group)) for path, group in groupby(lines, lambda line: line.path)]


def _statuses(job: Job, path: str) -> dict[int, Status]:
    """The status of each changed statement of one file, by its first line."""
    return {
        line: status
        for file in job.lines
        if file.path == path
        for status, lines in file.by_status().items()
        for line in lines
    }


def _within(span: range, statuses: dict[int, Status]) -> list[int]:
    """The lines of `span` that have a status."""
    return sorted(statuses.keys() & span) if span and statuses else []


def _legend(job: Job) -> Iterator[tuple[Status, int, str, list[tuple[str, range]]]]:
    """Each status that some line has, with its count, its meaning and its places to read."""
    counts, to_read = tally(job.lines), lines_to_read(job)
    for status, meaning in MEANINGS.items():
        alike = [each for each in to_read if each.status == status]
        places = [(each.path, span) for each in alike for span in each.spans]
        if counts[status]:
            yield status, counts[status], meaning, places


def _lexer(name: str) -> Lexer:
    suffix = PurePosixPath(name).suffix
    return _lexer_for(f"any{suffix}" if suffix else name)


@lru_cache(256)
def _lexer_for(name: str) -> Lexer:
    return (find_lexer_class_for_filename(name) or TextLexer)(stripnl=False)


def _epoch(when: float | str | None) -> float:
    """A time as seconds since 1970. None stands for now."""
    if isinstance(when, str):
        return datetime.fromisoformat(when).timestamp()
    return when or time.time()


def _ago(when: float | str) -> str:
    seconds = time.time() - _epoch(when)
    rough = re.findall(r"\d+\w", format_duration(max(60, abs(seconds))))[0]
    return f"in {rough}" if seconds < -1 else "just now" if seconds < 60 else f"{rough} ago"


def _repo_name(root: str, roots: Iterable[str]) -> str:
    """The end of a repository's path: as much of it as tells it from the others."""
    parts = root.split("/")
    others = [other.split("/") for other in set(roots) - {root}]
    size = 1
    while any(other[-size:] == parts[-size:] for other in others):
        size += 1
    return "/".join(parts[-size:])


def _usd(amount: float | None) -> str:
    return "unknown" if amount is None else dollars(amount)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "highlighted": _highlighted,
    "by_file": _by_file,
    "statuses": _statuses,
    "within": _within,
    "legend": _legend,
    "label": label,
    "headline": headline,
    "account": account_of,
    "cost_by_agent": cost_by_agent,
    "cost_by_model": cost_by_model,
    "withdrawals_first": withdrawals_first,
    "repo_name": _repo_name,
    "usd": _usd,
    "prose": _prose,
    "epoch": _epoch,
    "iso": iso,
    "ago": _ago,
    "duration": format_duration,
}
