"""Every user of a machine can read its command lines, so no secret may stand in one."""

import secrets
import subprocess

import psutil
from msgspec.structs import replace

from signoff.sandbox.crossing import with_bridge
from signoff.sandbox.run import run
from signoff.sandbox.srt.start import Start
from support.boxes import each_sandbox, make_box

sandbox = each_sandbox("none")


def test_variables_and_a_bridges_files_arrive_whole_and_unseen(sandbox, tmp_path):
    secret = secrets.token_hex(16)
    value = f"-{secret} 'a'\n\"$b\" \\ é\n"
    box = make_box(tmp_path)
    box = replace(box, env=box.env | {"TOKEN": value, "UID": "7", "odd.name; exit": "x"})
    (tmp_path / "relay").touch()
    box, bridge = with_bridge(sandbox, box, tmp_path / "relay", {"key": secret})
    script = f'printf %s "$TOKEN"; cat ~/key; env | grep -c -- "{secret[:8]}"; sleep 60'
    heard, lines = [], []

    def look(_):
        if "".join(heard).count("\n") == 3:
            lines.extend(
                " ".join(p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"])
            )
        return lines

    run(sandbox, box, [*bridge, "sh", "-c", script], timeout=60, write=heard.append, stop=look)
    assert "".join(heard) == f"{value}{secret}1\n"
    assert any(script in line for line in lines)
    assert sum(secret in line for line in lines) == 0


def test_srts_start_script_gives_no_value_to_a_program_as_an_argument(tmp_path):
    """Such a command line would last only an instant, so this reads the shell's own trace."""
    secret = secrets.token_hex(16)
    box = replace(make_box(tmp_path), env={"TOKEN": secret, "UID": "7"})
    *before, _, script = Start(box, ["/usr/bin/env"], tmp_path).command()
    traced = [*before, "/bin/bash", "--posix", "-x", script]
    done = subprocess.run(traced, capture_output=True, text=True, env={"SRTS_OWN": "1"})
    assert {f"TOKEN={secret}", "UID=7"} < set(done.stdout.splitlines())
    assert "SRTS_OWN" not in done.stdout
    [started] = [line for line in done.stderr.splitlines() if line.startswith("+ exec")]
    assert secret not in " ".join([*before, started])
