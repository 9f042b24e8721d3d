"""The four lines that an agent ends with. They are a claim, never evidence."""

import re
from collections.abc import Iterator

from msgspec import Struct

from signoff.text import printable
from signoff.words import cut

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
# The lines that may stand above the four, with the same allowance for decoration.
ABOVE = re.compile(
    r"(?i)[\W_\d]{0,16}(?P<kind>accept|withdraw|objection)[ #]{0,2}(?P<number>\d{1,4})?"
    r"[*_` ]{0,8}:[*_]{0,2}(?P<said>.*)"
)
PLACEHOLDER = re.compile(r"<(?:path>|the test,|what is wrong>)")  # the format, only repeated
SAYS_NONE = re.compile(r"(?i)(?:none|n/a)\W*$|none *[-(,;.\u2013\u2014] ")
LAST_LINES = 200
FIELD_LENGTH = 500
QUESTION_LENGTH = 20_000  # only a command's raw output is ever longer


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


def has_full_report(text: str) -> bool:
    report = parse_report(text)
    return bool(report and report.status and report.tests and (report.note or report.strict))


def _choice(value: str | None, choices: dict[str, str]) -> str | None:
    if not value or "|" in value:  # with a "|", the agent only repeated the format's choices
        return None
    word = re.search(r"[a-z]+", value.lower())
    return choices.get(word[0]) if word else None


def summary_of(text: str, words: int) -> str | None:
    """What the agent said beside its report, cut to the length that it was allowed."""
    lines = text.strip().splitlines()[-LAST_LINES:]
    lines = [line for line in lines if not (FIELD.match(line.strip()) or ABOVE.match(line))]
    found = re.match(rf"(?:\s*\S{{1,200}}){{0,{words}}}", "\n".join(lines))
    return (found and found[0].strip()) or None


def question_in(text: str) -> str:
    """All that a blocked agent said: its report's own words first, and then what stood above."""
    above: list[str] = []
    reported: list[str] = []
    current = above
    for line in text.strip().splitlines()[-LAST_LINES:]:
        found = FIELD.match(line.strip())
        if found and found.lastgroup == "status":
            above, reported = [*above, *reported], []
            current = reported
        elif found and current is reported:
            said = line.strip()[found.end() :].strip(" \t*_")
            if found.lastgroup != "tests" and said.lower().strip(" .()<>-`") not in NOTHING:
                reported.append(said)
        elif not ABOVE.match(line):
            current.append(line)
    parts = ("\n".join(lines).strip() for lines in (reported, above))
    said = cut(printable("\n\n".join(filter(None, parts))), QUESTION_LENGTH)
    return said or "The agent is blocked, and did not say why. How should it go on?"


def claims_in(text: str) -> dict[int, list[str]]:
    """The tests that `ACCEPT` lines name, by criterion. The list is empty for `none`."""
    claims: dict[int, list[str]] = {}
    for number, said in _lines_of("accept", text):
        if number is not None:
            tests = claims.setdefault(number, [])
            if not SAYS_NONE.match(said) and said not in tests:
                tests.append(said)
    return claims


def withdrawals_in(text: str) -> list[str]:
    return [said for _, said in _lines_of("withdraw", text)]


def objections_in(text: str) -> list[str] | None:
    """What the `OBJECTION` lines say. None if there is not even an `OBJECTION: none`."""
    lines = [said for _, said in _lines_of("objection", text)]
    objections = dict.fromkeys(said for said in lines if "[" in said or not SAYS_NONE.match(said))
    return list(objections) if lines else None


def _lines_of(kind: str, text: str) -> Iterator[tuple[int | None, str]]:
    """The number and the words of each line of one kind."""
    for line in text.strip().splitlines()[-LAST_LINES:]:
        found = ABOVE.match(line)
        if not found or found["kind"].lower() != kind:
            continue
        said = printable(found["said"]).strip(" \t*")[: 4 * FIELD_LENGTH]
        if kind != "objection":  # there, backticks are part of the prose
            said = said.strip("`")
        if said and not PLACEHOLDER.match(said):
            yield int(found["number"]) if found["number"] else None, said
