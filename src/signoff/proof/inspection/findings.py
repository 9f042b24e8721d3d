"""Every objection that the text of a change gives rise to."""

from signoff.code.functions import functions_in
from signoff.code.syntax import Source, statements, tokens
from signoff.proof.change import Change
from signoff.proof.verdict import Reason


def inspect_change(change: Change, task: str) -> list[Reason]:
    return [
        Reason("always-equal", f"`{title}` says that everything is equal.", file.path, line)
        for file in change.with_role("code")
        for title, line in _always_equal(file.new_source).items()
        if title not in _always_equal(file.old_source)
    ]


def _always_equal(source: Source | None) -> dict[str, int]:
    return {
        function.title: function.line
        for function in (functions_in(source).values() if source else ())
        if function.name == "__eq__" and tokens(*statements(function.body)) == ("return", "True")
    }
