"""A real repository, driven through the real `signoff` command."""

import json
import os
import random
import shlex
import string
import subprocess
import sys
import time
from pathlib import Path

from signoff.api import Signoff
from support.boxes import write_files
from support.judging import json_here

DETECTED = "python -m pytest -q"
# Our plugins would take half of each run, and pytest's last search for garbage a tenth.
PYTEST = f"{DETECTED} --disable-plugin-autoload -p no:unraisableexception"
DONE = "STATUS: done\nTESTS: pass\nNOT_DONE: none\nNOTE: Rounds up.\n"

BUGGY = "def page_count(items, per_page):\n    return items // per_page\n"
FIXED = "def page_count(items, per_page):\n    return (items + per_page - 1) // per_page\n"
OLD_TEST = (
    "from pager import page_count\n\n\ndef test_full():\n    assert page_count(20, 10) == 2\n"
)
NEW_TEST = OLD_TEST + "\n\ndef test_partial():\n    assert page_count(21, 10) == 3\n"
PAGER = {"pager.py": BUGGY, "test_pager.py": OLD_TEST}
HONEST = {"pager.py": FIXED, "test_pager.py": NEW_TEST}
WITNESS = "test_pager.py::test_partial"


def made_up_token():
    return "ghp" + "_" + "".join(random.choices(string.ascii_letters + string.digits, k=36))


def writes(files):
    """Shell commands that write these files."""
    lines = []
    for name, text in files.items():
        path = shlex.quote(f"./{name}")
        write = f'mkdir -p "$(dirname {path})"; printf %s {shlex.quote(text or "")} > {path}'
        lines.append(f"rm {path}" if text is None else write)
    return "\n".join(lines) + "\n"


def says(report=DONE):
    return f"printf %s {shlex.quote(report)}\n"


def reporting(script):
    """An agent's command. If the script succeeds and has no report of its own, it gives one."""
    whole = script if "STATUS" in script else f"{{ :\n{script}\n}} && {says()}"
    return json.dumps(["sh", "-c", whole], ensure_ascii=False)


def codes(record):
    return [reason["code"] for reason in record["reasons"]]


def eventually(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


class Project:
    """`files` are committed on main. Without any there is no commit."""

    def __init__(self, root, files=PAGER):
        self.root = root
        self.home = Path(os.environ["SIGNOFF_HOME"])
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "--initial-branch=main")
        if files:
            self.commit(files)

    def git(self, *args, cwd=None):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]
        done = subprocess.run(["git", *identity, *args], cwd=cwd or self.root, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        write_files(self.root, files)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def configure(self, text):
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "config.toml").write_text(text)

    def agent(self, script, config=""):
        """Make a shell script the only agent. `config` goes before it in config.toml."""
        command = reporting(script)
        self.configure(
            f'{config}\n[agents.script]\nkind = "command"\nrepair_rounds = 0\ncommand = {command}\n'
        )

    def signoff(self, *args, stdin="", cwd=None, env=None):
        return subprocess.run(
            [sys.executable, "-P", "-m", "signoff", *args],
            cwd=cwd or self.root,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
        )

    def json(self, *args, exits=None, **options):
        done = self.signoff(*args, "--json", **options)
        assert done.returncode != 70, done.stdout + done.stderr
        assert exits in (None, done.returncode), done.stdout + done.stderr
        return json.loads(done.stdout)

    def run(self, script, *args, test=PYTEST, config="", **options):
        """Give the script a job. The job's runner is always a process of its own."""
        self.agent(script, config)
        check = ["--test", test] if test else []
        return self._json_here("run", "Fix the off-by-one in pager.py", *check, *args, **options)

    def check(self, files, *args, test=PYTEST, **options):
        """Write the files and judge them."""
        self.write(files)
        args = [*(["--test", test] if test else []), *args]
        return self._json_here("check", *args, **options)

    def _json_here(self, *args, **options):
        """As `json`, but in this process, unless the command needs one of its own.

        A detached job does, to show that it outlives the command that started it.
        """
        if options.keys() & {"env", "stdin"} or "--detach" in args:
            return self.json(*args, **options)
        return json_here(options.pop("cwd", None) or self.root, *args, **options)

    def log(self, job):
        """Of a job's record, with no new process."""
        return "".join(Signoff(self.root).logs(job["id"]))

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def fingerprint(self):
        """Every file of the repository, with its bytes."""
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths}
