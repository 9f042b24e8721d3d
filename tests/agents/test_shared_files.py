"""What a user gives an agent by choice: variables, skills, commands and instruction files."""

import json
import os
import secrets

import pytest

from signoff.agents import sharing
from signoff.agents.variables import passed_variables
from signoff.code.redaction import Redactor
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.doctor.agents import look_at_agent
from signoff.errors import SignoffError
from support.boxes import write_files
from support.projects import made_up_token, reporting

TOKEN = secrets.token_hex(20)
LOGIN = ".claude/.credentials.json"
SKILL = ".claude/skills/pager/SKILL.md"


@pytest.fixture
def me(tmp_path, monkeypatch):
    """A user's home, with a login beside a skill."""
    login = json.dumps({"claudeAiOauth": {"accessToken": TOKEN}})
    files = {LOGIN: login, SKILL: "Round up.\n", ".claude/CLAUDE.md": "Be brief.\n"}
    write_files(tmp_path / "me", files | {".aws/config": "x", ".claude/settings.json": "{}"})
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    return tmp_path / "me"


def configure(project, lines, script="true"):
    project.configure(f'[agents.a]\nkind = "command"\ncommand = {reporting(script)}\n{lines}\n')


@pytest.mark.slow
def test_an_agent_reads_what_is_shared_and_changes_none_of_it(project, me, monkeypatch):
    monkeypatch.setenv("SHOP_REGION", "north")
    monkeypatch.setenv("SHOP_TOKEN", own := secrets.token_hex(9))
    (me / ".claude/skills/pager/notes.md").symlink_to(me / LOGIN)
    script = (
        f"echo in-$SHOP_REGION $SHOP_TOKEN; cat ~/{SKILL} ~/.claude/CLAUDE.md; "
        f"(echo x >> ~/{SKILL}) || echo read-only; rm -f ~/{SKILL}; grep -r . ~; true"
    )
    share = 'share = ["~/.claude/skills", "~/.claude/CLAUDE.md"]'
    configure(project, f'{share}\nenv = ["SHOP_REGION", "SHOP_TOKEN", "UNSET"]', script)
    log = project.log(project.json("run", "Look", "--test", "true", exits=1))
    assert "in-north [secret]\nRound up.\nBe brief.\n" in log and "read-only" in log
    assert "notes.md is not shared, as it is a login" in log
    assert TOKEN not in log and own not in log
    assert (me / SKILL).read_text() == "Round up.\n"


def test_no_login_is_among_the_shared_files_under_any_name(me, tmp_path):
    skills = me / ".claude/skills"
    write_files(me, {"code/mine/SKILL.md": "Mine.", "dotfiles/style.md": "Tabs.", "pw.txt": "x"})
    links = {
        "mine": me / "code/mine",
        "style.md": me / "dotfiles/style.md",
        "login.md": me / LOGIN,
        "settings.md": me / ".claude/settings.json",
        "password.md": me / "pw.txt",
        "parent": me / ".claude",
        "cloud": me / ".aws",
        "home": me,
        "state": find_home().state,
        "circle": skills,
        "broken": me / "gone",
    }
    find_home().create()
    for name, target in links.items():
        (skills / name).symlink_to(target)
    os.link(me / LOGIN, skills / "hard.md")
    os.mkfifo(skills / "pipe.md")
    copies = {"copy.md": (me / LOGIN).read_text(), "auth.json": "{}", "gh.md": made_up_token()}
    write_files(skills, copies | {".env": "A=b", "auth-profiles.json": "{}"})
    shared = sharing.shared_files(find_home(), ["~/.claude/skills"])
    kept = sorted(str(path.relative_to(".claude/skills")) for path in shared.files)
    assert kept == ["mine/SKILL.md", "pager/SKILL.md", "style.md"]
    assert len(shared.left_out) == 15


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("~", "not in your home"),
        ("skills", "not in your home"),
        ("~/.claude", "neither"),
        (f"~/{LOGIN}", "neither"),
        ("~/.claude/skills/../settings.json", "neither"),
        ("~/.claude/commands", "does not exist"),
        ("~/.claude/rules", "is a link"),
        ("~/.claude/rules/config", "is a link"),
    ],
)
def test_only_skills_commands_and_instructions_can_be_named(me, entry, words):
    (me / ".claude/rules").symlink_to(me / ".aws")
    with pytest.raises(SignoffError, match=words):
        sharing.require_shareable(find_home(), [entry])


def test_too_much_is_refused_before_it_is_read(me):
    with (me / ".claude/skills/huge.md").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(SignoffError, match="20 MB"):
        sharing.shared_files(find_home(), ["~/.claude/skills"])


@pytest.mark.parametrize(
    "variable",
    [
        "ANTHROPIC_API_KEY",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "WORK",
        "CHAT",
        "SIGNOFF_STORE",
        "URL",
        "PASS",
    ],
)
def test_env_hands_over_no_key_by_its_name_or_by_its_value(project, monkeypatch, variable):
    header = secrets.token_hex(10)
    for name, value in {"WORK": TOKEN, "URL": f"https://me:{TOKEN}@host", "PASS": header}.items():
        monkeypatch.setenv(name, value)
    others = (
        f'[agents.b]\nkind = "claude"\napi_key_env = "WORK"\nheaders.x-auth = "Bearer {header}"\n'
        '[channels.c]\nkind = "slack"\ntoken_env = "CHAT"'
    )
    configure(project, f'env = ["{variable}"]\n{others}')
    with pytest.raises(SignoffError, match="stays on the host") as refusal:
        passed_variables(load_user_config(find_home()), "a")
    assert TOKEN not in refusal.value.message and header not in refusal.value.message


def test_a_secret_from_env_is_found_in_the_work_and_a_setting_is_not(project, monkeypatch):
    values = {"SHOP_TOKEN": TOKEN, "SHOP_KEY_FILE": "/etc/shop/key.pem", "SHOP_ID": TOKEN[::-1]}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    configure(project, f"env = {list(values)}")
    found = Redactor(find_home()).find("\n".join(["", *values.values()]).encode())
    assert [(each.kind, each.line) for each in found] == [("SHOP_TOKEN", 2)]


def test_env_does_not_hand_over_the_stores_address(project, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url := f"postgresql://me:{TOKEN}@127.0.0.1/signoff")
    configure(project, f'env = ["DATABASE_URL"]\n[store]\nurl = "{url}"')
    with pytest.raises(SignoffError, match=r"store\.url"):
        passed_variables(load_user_config(find_home()), "a")


@pytest.mark.parametrize("line", ['env = ["OPENAI_API_KEY"]', 'share = ["~/.claude"]'])
def test_a_job_is_refused_before_it_starts(project, me, line):
    configure(project, line)
    assert project._json_here("run", "Look", exits=2)["error"]["code"] == "bad-config"


def test_doctor_tells_what_the_agent_will_not_get(project, me):
    (me / ".claude/skills/auth.json").touch()
    configure(project, 'env = ["UNSET"]\nshare = ["~/.claude/skills"]')
    found = list(look_at_agent(find_home(), load_user_config(find_home()), "a"))
    assert [each.status for each in found] == ["ok", "warning", "warning"]
    assert "UNSET" in found[1].message and "auth.json" in found[2].message
