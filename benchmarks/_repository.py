"""A generated repository, and an environment that holds none of the user's settings."""

import os
import random
import subprocess

WORDS = "self value items result name index config request error path count data key node".split()  # noqa: SIM905


def environment(folder):
    """Byte code is cached, as it is after an install."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": os.environ["HOME"],
        "SIGNOFF_HOME": str(folder / "home"),
        "PYTHONPYCACHEPREFIX": str(folder / "pycache"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def make_repository(root, env, files):
    """Sizes are log-normal, as in source trees: a median of 3 KB and a mean near 7 KB."""
    chance = random.Random(0)
    for number in range(files):
        path = root / f"src/part{number // 200}/unit{number // 10}/module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_source(chance, min(chance.lognormvariate(8, 1.3), 200_000)))
    for command in (
        "init -q --initial-branch=main",
        "config user.name Bench",
        "config user.email bench@example.invalid",
        "config gc.auto 0",
        "add -A",
        "commit -qm Start",
        "repack -adq",
    ):
        subprocess.run(["git", *command.split()], cwd=root, env=env, check=True)


def _source(chance, size):
    text = ""
    while len(text) < size:
        a, b, c = chance.sample(WORDS, 3)
        text += f"def {a}_{b}_{chance.randrange(10**4)}({b}, {c}):\n"
        text += f"    return {b}.{a}({c}, {chance.randrange(1000)})\n\n\n"
    return text
