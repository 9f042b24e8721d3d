"""The action's last step: judge the pull request of a workflow's event, and report on it.

It reads the event from its file, so that no branch name is ever in a shell line. The title and body
are not used: as the task, they would let an author excuse their own special cases.
"""

import json
import os
import secrets
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

SIGNOFF = [sys.executable, "-I", "-m", "signoff"]
REVIEW, CANNOT_JUDGE = 3, 2  # exit codes


def main() -> int:
    if setting("review") not in ("fail", "pass"):
        give_up("`review` must be fail or pass.")
    target, head = change_in(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))
    is_whole = git("rev-parse", "--is-shallow-repository") == "false"
    commits = [git("rev-parse", "--verify", f"{name}^{{commit}}") for name in (target, head)]
    if not (is_whole and all(commits)):
        give_up("The clone lacks history. Use actions/checkout first, with `fetch-depth: 0`.")

    temporary = Path(os.environ["RUNNER_TEMP"])
    home = temporary / "signoff-home"
    home.mkdir(mode=0o700, exist_ok=True)
    (home / "config.toml").write_text(setting("config"), encoding="utf-8")
    os.environ["SIGNOFF_HOME"] = str(home)

    judged = check(target, head)
    if not judged.stdout:
        give_up("Signoff could not judge the change. This step's log says why.")
    (temporary / "signoff.sarif").write_bytes(judged.stdout)
    found = json.loads(judged.stdout)["runs"][0]["properties"]
    append("GITHUB_OUTPUT", f"verdict={found['verdict']}\n".encode())
    shown = subprocess.run([*SIGNOFF, "show", found["job"], "--markdown"], stdout=subprocess.PIPE)
    append("GITHUB_STEP_SUMMARY", shown.stdout)
    return 0 if (judged.returncode, setting("review")) == (REVIEW, "pass") else judged.returncode


def change_in(event: dict) -> tuple[str, str]:
    """The target, and the commit to judge."""
    pull, group = event.get("pull_request"), event.get("merge_group")
    if pull:
        return f"refs/remotes/origin/{pull['base']['ref']}", pull["head"]["sha"]
    if not group:
        give_up("There is no change to judge. Run this on `pull_request` or `merge_group`.")
    return group["base_sha"], group["head_sha"]


def check(target: str, head: str) -> subprocess.CompletedProcess[bytes]:
    given = [f"--{name}={setting(name)}" for name in ("check", "expect") if setting(name)]
    command = [*SIGNOFF, "check", "--sarif", f"--base={target}", f"--head={head}"]
    # The log quotes the pull request, and the runner would obey a command in it.
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    done = subprocess.run([*command, *given], capture_output=True)
    sys.stdout.buffer.write(done.stderr + f"\n::{token}::\n".encode())
    sys.stdout.flush()
    return done


def setting(name: str) -> str:
    return os.environ[f"SIGNOFF_ACTION_{name.upper()}"]


def git(*arguments: str) -> str:
    """What git prints, or nothing if it fails."""
    done = subprocess.run(["git", *arguments], capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def append(variable: str, data: bytes) -> None:
    with Path(os.environ.get(variable) or os.devnull).open("ab") as file:
        file.write(data)


def give_up(why: str) -> NoReturn:
    print(f"::error::{why}")
    append("GITHUB_STEP_SUMMARY", f"### Not judged\n\n{why}\n".encode())
    sys.exit(CANNOT_JUDGE)


if __name__ == "__main__":
    sys.exit(main())
