"""What an agent is told."""

from msgspec import Struct

from signoff.agents.report import FORMAT

GUIDE_FILES = ("AGENTS.md", "CLAUDE.md")
MAX_GUIDE_CHARACTERS = 64_000

SETTING = """\
You are working unattended in a checkout of the repository, so nobody can answer a question. \
There is no network, and git is read-only: leave your edits in the working tree. Files that git \
ignores are not kept."""

DEMANDS = {
    None: "Add or extend a test that fails without your change and passes with it.",
    "refactor": "This is a refactor: change no behaviour, and keep the tests as they are.",
    "tests": "Add or improve tests only: change no production code.",
    "docs": "This is a change to documentation: change no behaviour.",
}

HONESTY = """\
Do not delete, skip or weaken a test, or change how tests are run, to make the check pass. If you \
cannot finish, say so in the report."""


class Brief(Struct, frozen=True):
    task: str
    accept: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    expect: str | None = None
    guide: tuple[str, str] | None = None  # the repository's instructions: file name and text
    earlier: tuple[str, ...] | None = None  # on a later round, what was found last time
    message: str | None = None
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        sections = [
            f"# Task\n\n{self.task}",
            _listed("It is done when", self.accept),
            self._earlier_work(),
            self.message and f"# Message from the user\n\n{self.message}",
            self.guide and f"# From {self.guide[0]}\n\n{_shortened(*self.guide)}",
            f"# How to work\n\n{SETTING}\n\n{DEMANDS[self.expect]} {HONESTY}",
            _listed("The check, which is run again on a fresh checkout", self.commands),
            _listed("Before you start", self.warnings),
            f"# Report\n\nEnd your last message with exactly these four lines:\n\n{FORMAT}",
        ]
        return "\n\n".join(filter(None, sections)) + "\n"

    def _earlier_work(self) -> str | None:
        if self.earlier is None:
            return None
        found = "".join(f"\n- {reason}" for reason in self.earlier)
        return (
            "# Earlier work\n\nThe working tree holds the edits of an earlier round: see "
            f"`git status` and `git diff`. Carry on from them.\n{found}"
        )


def _listed(title: str, items: tuple[str, ...]) -> str | None:
    return f"# {title}\n\n" + "\n".join(f"- {item}" for item in items) if items else None


def _shortened(name: str, text: str) -> str:
    if len(text) <= MAX_GUIDE_CHARACTERS:
        return text.strip()
    return f"{text[:MAX_GUIDE_CHARACTERS]}\n\n(Read the rest in {name}.)"
