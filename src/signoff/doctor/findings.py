"""What `init` and `doctor` tell the user."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from signoff.errors import explain
from signoff.text import printable

Tell = Callable[[str], None]  # shows the user which slow step is under way
Level = Literal["ok", "warning", "fault"]


class Diagnosis(Struct, frozen=True):
    subject: str
    status: Level
    message: str  # unless all is well, the cause and then the fix


def caught(subject: str, findings: Iterable[Diagnosis]) -> Iterator[Diagnosis]:
    """Yield a generator's findings.

    If it raises an error that a user can act on, yield that as a fault of `subject`.
    """
    try:
        for each in findings:
            yield Diagnosis(printable(each.subject), each.status, printable(each.message))
    except Exception as error:
        known = explain(error)
        if not known:
            raise
        yield Diagnosis(subject, "fault", printable(known.message))
