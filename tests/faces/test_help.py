"""Every command explains itself, and every example in the help and the docs can be used."""

import os
import re
import shlex
import subprocess
import textwrap

import click
import pytest

from signoff.admission.group import check_members
from signoff.cli.main import run, signoff
from signoff.config.batch import read_batch
from signoff.config.home import find_home
from signoff.config.project import ProjectConfig
from signoff.config.toml import Source, load, table
from signoff.config.user import UserConfig
from signoff.store import outbox
from signoff.store.owner import open_store
from support.paths import ROOT
from support.stores import cli

PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def commands(group=signoff, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def examples(text):
    """The arguments of each call, with the shell's own parts taken off."""
    for line in re.findall(r"(?m)^(?: {2,}|\$ )(?:while )?(signoff .*)", text):
        for call in re.split(r"&& ", line):
            words = shlex.split(re.split(r" [|><]|;", call)[0], comments=True)
            if words[0] == "signoff":
                yield words[1:]


def parse(words, command=signoff):
    while isinstance(command, click.Group):
        command, words = command.get_command(None, words[0]), words[1:]
    left = command.make_parser(click.Context(command, **command.context_settings)).parse_args(
        list(words)
    )[1]
    assert left == [], words


def test_each_command_has_json_and_an_example_of_itself():
    found = dict(commands())
    assert len(found) > 50
    no_json = [
        name for name, each in found.items() if "as_json" not in [p.name for p in each.params]
    ]
    assert no_json == ["mcp"]  # its standard output is the protocol
    assert [name for name, each in found.items() if f"signoff {name}" not in each.help] == []
    for command in found.values():
        for words in examples(command.help):
            parse(words)


@pytest.mark.parametrize("words", [[], ["goal"], ["todo"]])
def test_no_summary_in_a_list_of_commands_is_cut(capsys, words):
    assert run([*words, "--help"]) == 0
    assert "..." not in capsys.readouterr().out.partition("Commands:")[2]


def test_the_commands_in_the_docs_parse():
    found = [words for text in PAGES.values() for words in examples(text)]
    assert len(found) > 20
    for words in found:
        parse(words)


def test_the_settings_in_the_docs_load():
    blocks = [b for text in PAGES.values() for b in re.findall(r"(?s)```toml\n(.*?)```", text)]
    indented = r"(?m)^\n((?:    (?:\[|\w+ = ).*\n)(?:    .*\n|\n)*)"
    blocks += [textwrap.dedent(b) for text in PAGES.values() for b in re.findall(indented, text)]
    assert len(blocks) > 15
    for source in (Source(block, block.encode()) for block in blocks):
        keys = table(source).keys()
        if "jobs" in keys:
            check_members(read_batch(source))
        elif keys <= {*UserConfig.__struct_fields__}:
            load(UserConfig, [source], {})
        else:  # it may be a part of a check
            load(ProjectConfig, [Source("", b'checks.default.commands = ["true"]'), source], {})


def test_the_loop_in_the_docs_runs(project, monkeypatch):
    monkeypatch.chdir(project.root)
    cli("goal", "new", "export", "--manual"), cli("todo", "add", "export", "One")
    project.write({"one-turn.sh": "#!/bin/sh\ntest -e tried || ! touch tried\n"})
    (project.root / "one-turn.sh").chmod(0o755)
    [script] = re.findall(r"(?s)```sh\n(.*?)```", PAGES["goals.md"])
    subprocess.run(["sh", "-c", script], check=True, capture_output=True)
    card = cli("goal", "show", "export")
    assert (card["reason"], card["turns"]) == ("done", 2)


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("go", ["goal"]),
        ("todo claim g --t", ["--turn", "--ttl"]),
        ("should-run e", ["export"]),
        ("todo drop t", ["t1"]),
        ("pr ex", ["export"]),
        ("outbox retry m", ["m1"]),
    ],
)
def test_bash_completes(project, monkeypatch, line, offered):
    monkeypatch.chdir(project.root)
    cli("goal", "new", "export"), cli("todo", "add", "export", "One")
    with open_store(find_home()) as store, store.transaction() as tx:
        outbox.add(tx, "key", "hook", "Hello")
    script = cli("completion", "bash")["script"] + f"\nCOMP_WORDS=(signoff {line})\n"
    script += (
        f'COMP_CWORD={len(line.split())}; _signoff_completion signoff; echo "${{COMPREPLY[@]}}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offered


def test_color_is_only_for_a_terminal_that_wants_it(project):
    def output(**env):
        command = ["script", "-qec", "signoff status; signoff show nothing", os.devnull]
        return subprocess.run(
            command, env=os.environ | env, capture_output=True, stdin=subprocess.DEVNULL
        ).stdout

    assert b"\x1b[" in output(NO_COLOR="") and b"\x1b[" not in output(NO_COLOR="1")
    assert "\x1b" not in project.signoff("show", "nothing").stderr
