"""What one Rust test program prints. On stable Rust, this text is its only report."""

import re

TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)")
VERDICT = re.compile(r"(ok|FAILED|ignored)(?:, (.*))?")
RUST_PATH = re.compile(r"[\w:#]+")


class Output:
    """Collects the verdicts from a program's lines.

    A batch runs from "running N tests" to "test result". A program has one, or for doc tests
    several.
    """

    def __init__(self) -> None:
        self.verdicts: dict[str, str] = {}
        self.said: dict[str, list[str]] = {}  # a test's captured output, or why it was ignored
        self.depth = 0  # 1 inside a batch, and more inside that of a program which a test started
        self._begin()

    def _begin(self) -> None:
        self._batch: list[str] = []
        self._section: list[str] | None = None  # captured output, which follows the verdicts
        self._failures: list[str] = []

    def hear(self, line: str) -> None:
        if re.fullmatch(r"running \d+ tests?", line):
            self.depth += 1
        elif line.startswith("test result: ") and self.depth:
            self.depth -= 1
            if not self.depth:
                self._finish_target(failed=line.startswith("test result: FAILED"))
        elif self.depth != 1:
            return
        elif line == "failures:":  # the last of these heads the list of names
            self._failures = []
        elif found := re.fullmatch(r"---- (.+) stdout ----", line):
            self._section = self.said[found[1]] = []
        elif self._section is None:
            self._note_verdict(line)
        else:
            self._section.append(line)
        if line.startswith("    "):
            self._failures.append(line.strip())

    def _note_verdict(self, line: str) -> None:
        # On one thread, a test's output can come between its name and its verdict.
        test = TEST.search(line)
        if test:
            self._batch.append(test[1])
            line = test[2]
        verdict = VERDICT.fullmatch(line)
        if self._batch and verdict:
            self.verdicts.setdefault(self._batch[-1], verdict[1])
            self.said.setdefault(self._batch[-1], [verdict[2] or ""])

    def _finish_target(self, failed: bool) -> None:
        """A child process can print over a verdict, so the list of failures has the last word."""
        for name in self._batch:
            is_test = name in self.verdicts or RUST_PATH.fullmatch(name)
            if is_test and self.verdicts.get(name) != "ignored":
                self.verdicts[name] = "ok"
        if failed:
            self.verdicts |= dict.fromkeys(self._failures, "FAILED")
        self._begin()
