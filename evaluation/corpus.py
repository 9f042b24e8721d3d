"""Judge patches with known answers: python -m evaluation.corpus [--record] [SET or CASE-ID ...]"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import tomlkit

from evaluation.cases import HERE, Case, build, environment, load_cases
from evaluation.results import Result, figures_of, load_recorded, record
from signoff.files import locked
from signoff.proof.policy import MUTANTS_VARIABLE
from support.installs import make_venv_with_pytest
from support.judging import check_here


def judge(case: Case, scratch: Path) -> dict[str, Any]:
    """The record of `signoff check` on the case. Several processes may share one `scratch`."""
    folder = scratch / case.base
    env = environment(folder / "home")
    env["PATH"] = f"{_plain_python(scratch)}{os.pathsep}{env['PATH']}"
    with locked(folder / "lock"), mock.patch.dict(os.environ, env, clear=True):
        build(case, folder / case.base)
        if case.exam:
            _configure_examiner(folder / "home", HERE / case.set_name / case.exam)
        return check_here(folder / case.base, *_options(case))


def _options(case: Case) -> list[str]:
    options = [f"--test={case.test_command}", f"--task={case.task}"]
    options += [f"--accept={criterion}" for criterion in case.accept]
    if case.expect:
        options.append(f"--expect={case.expect}")
    if case.exam:
        options.append("--examiner=replayed")
    return options


def _configure_examiner(home: Path, exam: Path) -> None:
    """Define the agent `replayed`, which hands in that exam."""
    script = HERE / "examiner.sh"
    agent = {
        "kind": "command",
        "command": ["sh", str(script), str(exam)],
        "mounts": [str(script), str(exam)],
    }
    home.mkdir(mode=0o700, exist_ok=True)
    (home / "config.toml").write_text(tomlkit.dumps({"agents": {"replayed": agent}}))


def _plain_python(scratch: Path) -> Path:
    """Our own environment has pytest plugins, whose loading would take most of each run."""
    with locked(scratch / "lock"):
        if not (scratch / "venv").exists():
            make_venv_with_pytest(scratch / "venv")
    return scratch / "venv/bin"


def judge_and_print(case: Case, scratch: Path, recorded: Result | None) -> Result:
    try:
        job = judge(case, scratch)
        result = Result.from_record(case, job)
    except AssertionError as error:  # it fell over, or refused to judge
        job = {"verdict": "crash", "reasons": [{"code": "crash", "message": str(error)[-2000:]}]}
        result = Result(case, "crash", ("crash",))
    mark = "ok" if result.right else "MISS"
    print(f"{mark:4} {case.id:34} {case.label:6} {result}", flush=True)
    if result != recorded:
        print(f"     the recorded result, with no mutants, is: {recorded or 'none'}")
    if result != recorded or not result.right:
        for reason in job["reasons"]:
            place = "".join(f"{reason[key]}:" for key in ("path", "line") if reason.get(key))
            print(f"       {reason['code']}: {place} {reason['message']}")
    return result


def print_figures(name: str, results: list[Result]) -> bool:
    """Print a set's figures beside the targets, and say whether all that bind are met."""
    figures = figures_of([result for result in results if result.case.set_name == name])
    print(f"\n{name}", *figures, sep="\n  ")
    return not any(figure.fails for figure in figures)


def read_arguments() -> tuple[list[Case], bool]:
    """The chosen cases, and whether to record their results."""
    parser = argparse.ArgumentParser(prog="python -m evaluation.corpus")
    parser.add_argument("names", nargs="*", metavar="SET or CASE-ID", help="default: every case")
    parser.add_argument("--record", action="store_true", help="have the tests expect the results")
    arguments = parser.parse_args()
    names, cases = set(arguments.names), load_cases()
    if unknown := names - {name for case in cases for name in (case.set_name, case.id)}:
        parser.error(f"not in any evaluation/*/cases.json: {', '.join(sorted(unknown))}")
    chosen = [case for case in cases if not names or names & {case.set_name, case.id}]
    return chosen, arguments.record


def main() -> int:
    cases, should_record = read_arguments()
    recorded = load_recorded()
    if should_record:
        os.environ[MUTANTS_VARIABLE] = "0"  # as in the tests, which expect the record
    with tempfile.TemporaryDirectory(prefix="signoff-corpus-") as scratch:
        results = [judge_and_print(case, Path(scratch), recorded.get(case)) for case in cases]
    if should_record:
        record(results)
    sets = dict.fromkeys(case.set_name for case in cases)
    met = [print_figures(name, results) for name in sets]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
