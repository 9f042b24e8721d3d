"""What `init` and `doctor` tell the user."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from signoff.errors import explain
from signoff.text import printable

Tell = Callable[[str], None]  # says what is taking time
Level = Literal["ok", "warning", "fault"]


class Diagnosis(Struct, frozen=True):
    subject: str
    status: Level
    message: str  # unless all is well, the cause and then the fix


def caught(subject: str, findings: Iterable[Diagnosis]) -> Iterator[Diagnosis]:
    """A generator's findings. The error that ends it is one more."""
    try:
        for each in findings:
            yield Diagnosis(printable(each.subject), each.status, printable(each.message))
    except Exception as error:
        if not (known := explain(error)):
            raise
        yield Diagnosis(subject, "fault", printable(known.message))
