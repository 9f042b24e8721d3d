"""The user's own commands, which have to pass on the work."""

from collections.abc import Iterator

from signoff.proof.asked.records import Asked, laid_over
from signoff.proof.change.files import Change
from signoff.proof.execution.executor import CheckExecutor
from signoff.proof.verdict import Reason
from signoff.text import for_display
from signoff.words import last_words

SHOWN_OUTPUT = 400


def must_failures(executor: CheckExecutor, change: Change, asked: Asked) -> Iterator[Reason]:
    """Run each command on the snapshot, with the user's version of any script that it names."""
    tree = laid_over(change.vault, change.snapshot, asked.must_scripts)
    replaced = [file.path for file in change.files if file.path in asked.must_scripts]
    remark = f" The change's edits to {', '.join(replaced)} were left out." if replaced else ""
    for check in asked.must:
        command = check.commands[0]
        run = executor.run("Running a command that must pass", check, tree, variant=True)
        if run.breach:
            yield Reason("must-failed", f"`{command}` {run.breach.message}.{remark}")
        elif run.exit_code != 0:
            said = last_words(for_display(run.output), SHOWN_OUTPUT)
            message = f"`{command}` exited with {run.exit_code}.{remark} {said}"
            yield Reason("must-failed", message.strip())
