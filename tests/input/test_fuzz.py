"""Parsers of what agents and people write: good input is read exactly, and no input crashes them.

A parser that refuses everything never crashes, so each one is also given input that it must read.
"""

import json

import msgspec
import tomlkit
from hypothesis import example, given
from hypothesis import strategies as st

from signoff.admission.group import BatchMember, check_members
from signoff.agents.report import parse_report, summary_of
from signoff.config.batch import read_batch
from signoff.config.toml import Source
from signoff.errors import SignoffError
from signoff.git.origin import identity, without_login
from signoff.service.watch import commands

PIECES = [
    *("STATUS", "TESTS", "NOT_DONE", "NOTE", "done", "pass"),
    *(":", " ", "\n", "\r", "**", "`", "|"),
]
REPORTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join)
WORDS = st.lists(st.text("abcé1.", min_size=1, max_size=8), min_size=1, max_size=6)

KEYS = st.sampled_from([*BatchMember.__struct_fields__, "jobs", "mode", "subtasks"])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text(max_size=5)
    | st.just("split"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)
TEXTS = st.text("ab é\"'\\#[]{}=\n", max_size=8).filter(str.strip)
JOBS = st.fixed_dictionaries(
    {"task": TEXTS},
    optional={
        "accept": st.lists(TEXTS, min_size=1, max_size=2),
        "agent": TEXTS,
        "test": TEXTS,
        "expect": st.sampled_from(["docs", "tests", "refactor"]),
        "timeout": st.integers(1, 3600),
    },
)
BATCH_FORMATS = {
    "a JSON list": json.dumps,
    "a JSON table": lambda jobs: json.dumps({"jobs": jobs}, ensure_ascii=False),
    "a split's record": lambda jobs: json.dumps({"mode": "split", "subtasks": jobs}),
    "TOML": lambda jobs: tomlkit.dumps({"jobs": jobs}),
}

CHAT_COMMANDS = [
    *((name, "") for name in ("help", "status", "pending", "tickets", "stop", "model")),
    *(("stop", "#3"), ("model", "gpt-5.1"), ("model", "chat small")),
    *(("approve", "g1"), ("reject", "g12 keep the old format")),
]
CHAT_PIECES = ["stop", "model", "approve", "g1", " ", "?", "\n", "chat", "#3"]


@given(REPORTS)
def test_whatever_comes_before_a_report_it_is_read(noise):
    found = parse_report(noise)
    assert found is None or found.status in (None, "done")
    assert len((summary_of(noise, 3) or "").split()) <= 3
    report = parse_report(f"{noise}\nSTATUS: blocked\nTESTS: fail\nNOT_DONE: all\nNOTE: No.")
    assert (report.status, report.tests, report.not_done) == ("blocked", "fail", "all")


@given(WORDS, st.integers(1, 8))
def test_a_summary_is_the_first_words_beside_the_report(words, limit):
    text = " ".join(words) + "\nSTATUS: done\nTESTS: pass\nNOT_DONE: none\nNOTE: Yes."
    assert summary_of(text, limit) == " ".join(words[:limit])


def jobs_in_file(data):
    return check_members(read_batch(Source("file", data)))


@given(st.lists(JOBS, min_size=1, max_size=3), st.sampled_from(list(BATCH_FORMATS)))
def test_a_good_batch_file_gives_exactly_its_jobs(jobs, kind):
    found = jobs_in_file(BATCH_FORMATS[kind](jobs).encode())
    assert json.loads(msgspec.json.encode(found, enc_hook=float)) == jobs


@given(VALUES.map(lambda value: json.dumps(value).encode()) | st.binary(max_size=40))
@example(b'[" "]')
@example(b"[]")
def test_any_batch_file_gives_jobs_or_is_refused(data):
    try:
        jobs = jobs_in_file(data)
    except SignoffError as error:
        assert error.code in ("bad-batch", "bad-config")
    else:
        assert jobs and all(job.task.strip() for job in jobs)


@given(
    st.sampled_from(CHAT_COMMANDS),
    st.sampled_from([str.lower, str.upper, str.capitalize]),
    st.sampled_from(["", " ", "/", "\n/"]),
    st.text(".?! \n", max_size=3),
)
def test_a_chat_command_is_read_however_it_is_typed(command, case, before, after):
    name, argument = command
    typed = f"{case(name)} {argument}".strip()
    has_note = name in ("approve", "reject") and " " in argument  # which is kept whole
    expected = argument + after.rstrip() if has_note else argument
    assert commands.parse(before + typed + after) == (name, expected)


@given(st.sampled_from(CHAT_COMMANDS), st.sampled_from(["Why does {} fail?", "fix {}", "un{}"]))
def test_a_sentence_that_mentions_a_command_is_none(command, sentence):
    assert commands.parse(sentence.format(" ".join(command))) is None


@given(st.lists(st.sampled_from(CHAT_PIECES)).map("".join))
def test_any_chat_message_is_none_or_the_command_that_it_starts_with(text):
    found = commands.parse(text)
    if not text.strip("? \n"):
        assert found == ("help", "")
    elif found:
        name, argument = found
        assert name in ("stop", "model", "approve")
        assert text.lstrip().startswith(name) and argument in text


@given(st.from_regex(r"[A-Za-z0-9%._~!$&*+=:-]{8,20}", fullmatch=True))
def test_a_login_in_an_origin_is_never_kept(login):
    url = f"https://{login}@host/team/app.git"
    assert (identity(url), without_login(url)) == ("host/team/app", "https://host/team/app.git")
