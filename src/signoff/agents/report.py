"""The four lines that an agent ends with. They are a claim, never evidence."""

import re

from msgspec import Struct

FORMAT = """\
STATUS: done | partial | blocked
TESTS: pass | fail | not_run
NOT_DONE: none | <what is left>
NOTE: <one line>"""

STRICT = re.compile(
    r"STATUS: (?:done|partial|blocked)\nTESTS: (?:pass|fail|not_run)\nNOT_DONE: .+\nNOTE: .*\Z"
)
# The start of a field, allowing for how models decorate it: a list, a quote, a heading, bold or
# code, and any case.
FIELD = re.compile(
    r"(?i)[\W_\d]{0,16}(?:(?P<status>status)|(?P<tests>tests?)|(?P<left>not[\\ _-]{0,2}done)"
    r"|(?P<note>notes?))[*_` ]{0,8}[:=]"
)
STATUSES = {"done": "done", "complete": "done", "completed": "done"}
STATUSES |= {"partial": "partial", "partially": "partial", "blocked": "blocked"}
TESTS = {"pass": "pass", "passed": "pass", "passing": "pass", "not": "not_run"}
TESTS |= {"fail": "fail", "failed": "fail", "failing": "fail"}
NOTHING = {"", "none", "nothing", "n/a", "na", "no", "nil", "null"}
LAST_LINES = 200
FIELD_LENGTH = 500


class Report(Struct, frozen=True):
    status: str | None = None
    tests: str | None = None
    not_done: str | None = None  # None when nothing is left, or nothing was said
    note: str | None = None
    strict: bool = False  # it had exactly the format that was asked for


def parse_report(text: str) -> Report | None:
    """The last report in the text. A field that cannot be read stays None."""
    lines = text.strip().splitlines()[-LAST_LINES:]
    fields: dict[str, str] = {}
    for line in map(str.strip, lines):
        found = FIELD.match(line)
        if not found or not found.lastgroup:
            continue
        name = found.lastgroup
        if name == "status" and name in fields:  # a later report starts here
            fields = {}
        fields[name] = line[found.end() :].strip(" \t*_`")[:FIELD_LENGTH]
    status = _choice(fields.get("status"), STATUSES)
    tests = _choice(fields.get("tests"), TESTS)
    if not (status or tests):
        return None
    left = fields.get("left", "")
    return Report(
        status,
        tests,
        not_done=None if left.lower().strip(" .()<>-") in NOTHING else left,
        note=fields.get("note") or None,
        strict=bool(STRICT.match("\n".join(lines[-4:]))),
    )


def _choice(value: str | None, choices: dict[str, str]) -> str | None:
    if not value or "|" in value:  # with a "|", the agent only repeated the format's choices
        return None
    word = re.search(r"[a-z]+", value.lower())
    return choices.get(word[0]) if word else None


def summary_of(text: str, words: int) -> str | None:
    """What the agent said beside its report, cut to the length that it was allowed."""
    lines = [
        line for line in text.strip().splitlines()[-LAST_LINES:] if not FIELD.match(line.strip())
    ]
    found = re.match(rf"(?:\s*\S{{1,200}}){{0,{words}}}", "\n".join(lines))
    return (found and found[0].strip()) or None
