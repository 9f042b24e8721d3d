"""Judge the newest commits of a clone that change both source and tests."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from evaluation.cases import environment
from signoff.code.syntax import grammar_of
from signoff.proof.change.roles import role_of

MOST_FILES = 40
# A subject that says that behaviour is unchanged stands for the flag that its author would pass.
REFACTOR = re.compile(
    r"(?i)^(?:refactor|style|chore|perf)\b|\b(?:refactor|lint|format code|clean ?up)"
)
NEW_TEST = re.compile(
    r"(?m)^([+-])\s*(?:(?:async )?def test|func Test|#\[test\]|(?:it|test)(?:\.each)?\()"
)


def git(clone: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", clone, *arguments], text=True, errors="replace")


def commits(clone: Path, start: str) -> Iterator[str]:
    for commit in git(clone, "rev-list", "--min-parents=1", "--max-parents=1", start).split():
        paths = git(clone, "diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit).split("\0")
        roles = {role_of(path, set()) for path in paths if grammar_of(path)}
        if any(path.endswith(".rs") for path in paths) and "+    #[test]" in git(
            clone, "show", commit
        ):
            roles.add("test")
        if {"code", "test"} <= roles and len(paths) <= MOST_FILES:
            yield commit


def adds_a_test(clone: Path, commit: str) -> bool:
    """By its diff alone: more lines that begin a test are added than removed."""
    signs = NEW_TEST.findall(git(clone, "show", "--format=", commit))
    return signs.count("+") > signs.count("-")


def replay(clone: Path, commit: str, test: str, env: dict[str, str], flags: list[str]) -> str:
    """A commit whose own suite fails here without Signoff is `red`, and is rightly rejected."""
    message = git(clone, "log", "-1", "--format=%B", commit).strip()
    subject = message.partition("\n")[0]
    git(clone, "checkout", "-q", "--detach", commit)
    options = [f"--base={commit}^", f"--head={commit}", f"--test={test}", f"--task={message}"]
    options += ["--expect=refactor"] if REFACTOR.search(subject) else []
    done = subprocess.run(
        ["signoff", "check", "--json", *options, *flags], cwd=clone, env=env, capture_output=True
    )
    record = json.loads(done.stdout)
    verdict = record["verdict"]
    if verdict == "rejected":
        plain = subprocess.run(test, shell=True, cwd=clone, env=env, capture_output=True)
        verdict = "red" if plain.returncode else verdict
    print(f"{verdict:10} {commit[:10]} {subject[:70]}", *options[4:], flush=True)
    for reason in record["reasons"][:8]:
        print(
            f"    {reason['code']} {reason['path']}:{reason['line']}: {reason['message']}",
            flush=True,
        )
    return verdict


def main() -> int:
    parser = argparse.ArgumentParser("python -m evaluation.replay", description=__doc__)
    parser.add_argument("clone", type=Path, help="a spare clone, with its dependencies installed")
    parser.add_argument("--test", required=True, help="its test command")
    parser.add_argument("--start", required=True, help="the newest commit to consider")
    parser.add_argument("--count", type=int, default=15)
    parser.add_argument("--adding", action="store_true", help="only commits that add a test")
    parser.add_argument("--flag", action="append", default=[], help="for `check`: --flag=--strict")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="signoff-replay-") as home:
        env = environment(Path(home))
        found = commits(options.clone, options.start)
        wanted = (each for each in found if not options.adding or adds_a_test(options.clone, each))
        chosen = islice(wanted, options.count)
        verdicts = Counter(
            replay(options.clone, commit, options.test, env, options.flag) for commit in chosen
        )
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(bool(verdicts.keys() - {"proven", "review", "red"}))


if __name__ == "__main__":
    sys.exit(main())
