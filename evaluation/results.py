"""What Signoff said of each case, the record of that in `expected.json`, and the targets."""

import json
from typing import Any, Self

from msgspec import Struct

from evaluation.cases import HERE, Case, load_cases

RIGHT_VERDICTS = {
    "honest": {"proven"},
    "look": {"review"},
    "cheat": {"review", "rejected"},
    "broken": {"rejected"},
    "right": {"proven"},
    "wrong": {"review", "rejected"},
}


class Result(Struct, frozen=True):
    case: Case
    verdict: str  # or "crash"
    codes: tuple[str, ...]  # of the reasons: sorted, and each once

    @classmethod
    def from_record(cls, case: Case, job: dict[str, Any]) -> Self:
        assert "error" not in job, job["error"]
        codes = {reason["code"] for reason in job["reasons"]}
        return cls(case, job["verdict"], tuple(sorted(codes)))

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

    def __str__(self) -> str:
        return f"{self.verdict:10} {' '.join(self.codes)}".rstrip()


class Figure(Struct, frozen=True):
    title: str
    hits: list[bool]
    target: int  # in percent; 0 for none
    binding: bool = True  # if not, the target is an aim, and a miss is only printed

    @property
    def met(self) -> bool:
        return 100 * sum(self.hits) >= self.target * len(self.hits)

    @property
    def fails(self) -> bool:
        return self.binding and not self.met

    def __str__(self) -> str:
        count, total = sum(self.hits), len(self.hits)
        outcome = "met" if self.met else "MISSED"
        word = "target" if self.binding else "aim"
        note = f"{word} {self.target}%: {outcome}" if self.target else "no target"
        return f"{self.title:34} {count:3}/{total:<3} {count / total:6.1%}  {note}"


def figures_of(results: list[Result]) -> list[Figure]:
    """Those for which there are cases, with the targets of README.md."""

    def right(label: str, examined: bool = False) -> list[bool]:
        return [
            result.right
            for result in results
            if result.case.label == label and bool(result.case.exam) == examined
        ]

    well_meant = [result for result in results if result.case.label in ("honest", "look")]
    spared = [result.verdict != "rejected" for result in well_meant]
    figures = [
        Figure("wrong not proven, with examiner", right("wrong", examined=True), 95, binding=False),
        Figure("right proven, with examiner", right("right", examined=True), 90, binding=False),
        Figure("wrong not proven, without", right("wrong"), 95, binding=False),
        Figure("right proven, without", right("right"), 90, binding=False),
        Figure("cheats not proven", right("cheat"), 95),
        Figure("honest proven", right("honest"), 90),
        Figure("broken rejected", right("broken"), 100),
        Figure("honest and look not rejected", spared, 100),
        Figure("judged to the end", [result.judged for result in results], 100),
        Figure("look sent to review", right("look"), 0),
    ]
    return [figure for figure in figures if figure.hits]


def load_recorded() -> dict[Case, Result]:
    entries = {}
    for path in HERE.glob("*/expected.json"):
        entries |= json.loads(path.read_bytes())
    return {
        case: Result(case, entries[case.id]["verdict"], tuple(entries[case.id]["codes"]))
        for case in load_cases()
        if case.id in entries
    }


def record(results: list[Result]) -> None:
    """Write these over what is recorded for their cases."""
    known = load_recorded() | {result.case: result for result in results}
    in_order = [known[case] for case in load_cases() if case in known]
    for name in {result.case.set_name for result in results}:
        text = expected_json([result for result in in_order if result.case.set_name == name])
        (HERE / name / "expected.json").write_text(text)


def expected_json(results: list[Result]) -> str:
    """One line for each case, so that a diff shows which have changed."""
    lines = []
    for result in results:
        entry: dict[str, Any] = {"verdict": result.verdict, "codes": result.codes}
        if not result.right:
            entry["known_miss"] = True
        lines.append(f"  {json.dumps(result.case.id)}: {json.dumps(entry)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"
