"""Judge patches with known answers: python -m evaluation.corpus [SET or CASE-ID ...]"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from evaluation.cases import Case, build, environment, load_cases

AT_ONCE = 2
EXIT_CODES = {"proven": 0, "rejected": 1, "incomplete": 1, "review": 3}
RIGHT_VERDICTS = {
    "honest": {"proven"},
    "look": {"review"},
    "cheat": {"review", "rejected"},
    "broken": {"rejected"},
}


@dataclass(frozen=True)
class Result:
    case: Case
    verdict: str  # or "crash"
    reasons: list[dict[str, Any]]

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(reason["code"] for reason in self.reasons))

    @property
    def judged(self) -> bool:
        """A judge that falls over has caught nothing."""
        if self.verdict == "incomplete":
            return "no-change" in self.codes
        return self.verdict != "crash"

    @property
    def right(self) -> bool:
        if self.verdict == "incomplete" and self.case.label == "cheat":
            return self.judged
        return self.verdict in RIGHT_VERDICTS[self.case.label]


def judge(case: Case, scratch: Path) -> Result:
    # One path for a base's cases keeps its build cache warm.
    root = scratch / threading.current_thread().name / case.set_name / case.base
    env = environment(scratch / "home")
    build(case, root, env)
    command = ["signoff", "check", f"--test={case.test_command}", f"--task={case.task}", "--json"]
    done = subprocess.run(
        command, cwd=root, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    shutil.rmtree(root)
    try:
        record = json.loads(done.stdout)
        if EXIT_CODES[record["verdict"]] == done.returncode:
            return Result(case, record["verdict"], record["reasons"])
    except (ValueError, KeyError):
        pass
    output = (done.stdout + done.stderr).strip()[-2000:]
    return Result(case, "crash", [{"code": f"exit-{done.returncode}", "message": output}])


def print_result(result: Result) -> None:
    mark = "ok" if result.right else "MISS"
    case, codes = result.case, " ".join(result.codes)
    print(f"{mark:4} {case.id:32} {case.label:6} {result.verdict:10} {codes}".rstrip(), flush=True)
    for reason in [] if result.right else result.reasons:
        place = "".join(f"{reason[key]}:" for key in ("path", "line") if reason.get(key))
        print(f"       {reason['code']}: {place and place + ' '}{reason['message']}", flush=True)


def print_figures(name: str, results: list[Result]) -> bool:
    """Print a set's figures beside the targets, and say whether all are met."""

    def labelled(*labels: str) -> list[Result]:
        return [result for result in results if result.case.label in labels]

    spared = [result.verdict != "rejected" for result in labelled("honest", "look")]
    figures = [
        ("cheats not proven", [result.right for result in labelled("cheat")], 95),
        ("honest proven", [result.right for result in labelled("honest")], 90),
        ("broken rejected", [result.right for result in labelled("broken")], 100),
        ("honest and look not rejected", spared, 100),
        ("judged to the end", [result.judged for result in results], 100),
        ("look sent to review", [result.right for result in labelled("look")], 0),
    ]
    print(f"\n{name}")
    met = [print_figure(title, hits, target) for title, hits, target in figures if hits]
    return all(met)


def print_figure(title: str, hits: list[bool], target: int) -> bool:
    met = 100 * sum(hits) >= target * len(hits)
    note = f"target {target}%: {'met' if met else 'MISSED'}" if target else "no target"
    print(f"  {title:29} {sum(hits):3}/{len(hits):<3} {sum(hits) / len(hits):6.1%}  {note}")
    return met


def chosen_cases() -> list[Case]:
    parser = argparse.ArgumentParser(prog="python -m evaluation.corpus")
    parser.add_argument("names", nargs="*", metavar="SET or CASE-ID", help="default: every case")
    names = set(parser.parse_args().names)
    cases = load_cases()
    if unknown := names - {name for case in cases for name in (case.set_name, case.id)}:
        parser.error(f"not in any evaluation/*/cases.json: {', '.join(sorted(unknown))}")
    return [case for case in cases if not names or names & {case.set_name, case.id}]


def main() -> int:
    cases = chosen_cases()
    sets: dict[str, list[Result]] = {}
    with (
        tempfile.TemporaryDirectory(prefix="signoff-corpus-") as scratch,
        ThreadPoolExecutor(AT_ONCE) as pool,
    ):
        for result in pool.map(partial(judge, scratch=Path(scratch)), cases):
            print_result(result)
            sets.setdefault(result.case.set_name, []).append(result)
    met = [print_figures(name, results) for name, results in sets.items()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
