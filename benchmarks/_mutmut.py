"""mutmut 3, on the functions that a clone's newest commit changes."""

import json
import subprocess
from pathlib import Path

from benchmarks._measure import measure
from signoff.code.functions import functions_in
from signoff.code.languages.table import parse
from signoff.proof.change.data import is_program


def measure_mutmut(project, changed_files, copy, env):
    """Its cost in a fresh copy of the clone, and how many mutants it tried."""
    subprocess.run(["git", "clone", "-q", project.clone, copy], env=env, capture_output=True)
    paths = [path for path in changed_files if path.endswith(".py") and is_program(path)]
    _configure(copy, paths, project.mutmut_args)
    patterns = [_pattern(title) for path in paths for title in _changed_functions(copy, path)]
    argv = [Path(project.clone, project.mutmut), "run", *patterns]
    cost = measure(argv, cwd=copy, env=env, exits=(0, 1), memory=False)
    results = (json.loads(file.read_bytes()) for file in copy.glob("mutants/**/*.meta"))
    codes = [code for each in results for code in each["exit_code_by_key"].values()]
    return cost, sum(code is not None for code in codes)


def _configure(copy, paths, arguments):
    """It is to write mutants for the changed files alone."""
    sources = sorted({path.partition("/")[0] for path in paths})
    settings = {"source_paths": sources, "only_mutate": paths}
    others = {entry.name for entry in copy.iterdir()} - {*sources, ".git"}
    settings["also_copy"] = sorted(others)  # tests may read any of them
    settings["pytest_add_cli_args"] = arguments
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    with (copy / "pyproject.toml").open("a") as file:
        print("\n[tool.mutmut]", *lines, sep="\n", file=file)


def _changed_functions(copy, path):
    def texts(commit):
        shown = subprocess.run(["git", "show", f"{commit}:{path}"], cwd=copy, capture_output=True)
        functions = functions_in(parse(path, shown.stdout)).values()
        return {(function.title, function.node.text()) for function in functions}

    return sorted({title for title, _ in texts("HEAD") - texts("HEAD^")})


def _pattern(title):
    """What it names the mutants of a function or of a method."""
    name = "xǁ" + title.replace(".", "ǁ") if "." in title else f"x_{title}"
    return f"*.{name}__mutmut_*"
