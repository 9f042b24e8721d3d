"""Config as people write and save it."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.config import toml
from signoff.config.durations import LONGEST, format_duration, parse_duration
from signoff.config.home import find_home
from signoff.config.project import load_project_config
from signoff.config.user import AgentConfig, MachineLimits, UserConfig, load_user_config
from signoff.errors import SignoffError

CLEAN = """# Café
default_agent = "mine"

[limits]
max_jobs = 2

[agents.mine]
kind = "command"
command = ["sh", "/opt/é.sh"]
"""


def user_config(data):
    data = data.encode() if isinstance(data, str) else data
    return toml.load(UserConfig, [toml.Source("config.toml", data)], {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", " \t\n\n"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, end):
    assert user_config(CLEAN.replace("\n", end).strip().encode(encoding)) == UserConfig(
        default_agent="mine",
        limits=MachineLimits(max_jobs=2),
        agents={"mine": AgentConfig("command", ("sh", "/opt/é.sh"))},
    )


@pytest.mark.parametrize(
    ("right", "wrong", "line", "advice"),
    [
        ("max_jobs", "max-jobs", 5, "Did you mean `max_jobs`?"),
        ("[limits]", "[Limit]", 4, "Did you mean `limits`?"),
        ("max_jobs = 2", 'sandbox = "none"', 5, "above the first [table]"),
        ("= 2", "= 0", 5, ">= 1"),
        ("= 2", '= "2"', 5, "Expected `int`"),
        ('"command"', '"comand"', 8, "Did you mean `command`?"),
        ('kind = "command"', "", 7, "needs a value for `kind`"),
        ('["sh", "/opt/é.sh"]', '"sh go.sh"', 9, 'like ["sh", "go.sh"]'),
        ('"sh"', '"s\\u0000h"', 9, "NUL"),
        ('"mine"', "“mine”", 2, "straight quotes"),
        ("[agents.mine]", "[[agents]]", 7, "[table]"),
        ("# Café", 'mounts = ["tools"]', 1, "'tools' as a full path"),
        ("# Café", 'mounts = ["~no-such-user/tools"]', 1, "full path"),
        ("# Café", 'mounts = "/my tools"', 1, 'like ["/my tools"]'),
    ],
)
def test_a_mistake_is_named_with_its_line_and_its_fix(right, wrong, line, advice):
    with pytest.raises(SignoffError) as refusal:
        user_config(CLEAN.replace(right, wrong))
    assert refusal.value.message.startswith(f"config.toml:{line}: ")
    assert advice in refusal.value.message


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (CLEAN.encode("cp1252"), "config.toml:1: this is not UTF-8"),
        ("#" * 1_000_001, "limit of 1 MB"),
        ("mounts = " + "[" * 10_000, "not valid TOML"),
        ("limits.max_jobs = " + "9" * 10_000, "not valid TOML"),
        (" " * 900_000 + "\nx = 1", "config.toml:2: `x`"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read(data, words):
    with pytest.raises(SignoffError, match=words):
        user_config(data)


def test_a_missing_file_is_empty_but_a_broken_link_is_not():
    home = find_home()
    assert load_user_config(home) == UserConfig()
    home.create()
    home.config.symlink_to("moved.toml")
    with pytest.raises(SignoffError, match="broken link"):
        load_user_config(home)


def test_the_usual_folders(monkeypatch, tmp_path):
    monkeypatch.delenv("SIGNOFF_HOME")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "c"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "s"))
    home = find_home()
    assert (home.config, home.state) == (tmp_path / "c/signoff/config.toml", tmp_path / "s/signoff")


def test_a_repository_cannot_set_what_runs_on_the_host():
    with pytest.raises(SignoffError, match=r"signoff.toml:1: `sandbox` is legal only in your own"):
        load_project_config([toml.Source("signoff.toml", b'sandbox = "none"')])


def test_a_mistake_is_found_in_the_layer_that_made_it():
    shared = toml.Source("shared", b'[checks.unit]\ncommands = ["true"]\ntimeout = 5')
    local = toml.Source("local", b'\nchecks.unit.timeout = "soon"')
    with pytest.raises(SignoffError, match=r"local:2: `checks.unit.timeout`"):
        load_project_config([shared, local])


NAMES = st.sampled_from(
    [
        *(
            name
            for kind in (UserConfig, AgentConfig, MachineLimits)
            for name in kind.__struct_fields__
        ),
        *("agents.a", "checks.a", "checks", "commands", "timeout", "env", "cwd", "junit"),
    ]
)
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["command", "~x"]),
    st.lists,
    max_leaves=3,
)
LINES = st.builds("[{}]".format, NAMES) | st.builds("{} = {}".format, NAMES, VALUES.map(json.dumps))


@given(st.binary() | st.lists(LINES, max_size=4).map(lambda lines: "\n".join(lines).encode()))
def test_any_file_loads_or_is_refused_by_name(data):
    for load in (user_config, lambda data: load_project_config([toml.Source("config.toml", data)])):
        try:
            load(data)
        except SignoffError as error:
            assert (error.code, error.message[:12]) == ("bad-config", "config.toml:")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), (" 10 M ", 600), ("1h 30m", 5400), ("1.5h", 5400), ("45", 45), (0.5, 0.5)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5", "1h30", "5ms", "1,5h", "nan", "9999d", "m", True])
def test_what_is_no_duration(text):
    with pytest.raises(SignoffError, match="like 90s"):
        parse_duration(text)


@given(st.integers(1, LONGEST))
def test_a_duration_reads_back_as_it_was_written(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@given(st.text("0123456789.dhms -e"))
def test_any_duration_is_in_range_or_refused(text):
    with suppress(SignoffError):
        assert 0 < parse_duration(text) <= LONGEST
