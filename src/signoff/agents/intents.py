"""How an agent says what a person's message asks for. Only the listed intents are ever read."""

import re

from signoff.words import cut, flat

FORMAT = """\
# Answer

The task is a message from a person on your team. Do not do what it asks: say what it asks for. \
Start your last message with these lines, and use no tool unless you must answer from the code.

INTENT: answer | change | steer | stop
UNDERSTOOD: <what they want, in one short sentence>
POINTS: yes | no

- `answer`: they ask something, or only remark or give thanks. Choose this when in doubt.
- `change`: they want something changed, or report a fault for you to fix.
- `steer`: they correct, or add to, work that is under way.
- `stop`: they want work that is under way to end.

POINTS is `yes` only if the message refers to what someone else wrote in the thread, as "fix this" \
under a bug report does.

For `answer`, a short list of findings follows, unless there is nothing to answer:

- One fact, with names in `backticks`. [path/to/file:START-END]"""

LINE = re.compile(
    r"(?im)^[ \t>*_`#-]{0,8}(INTENT|UNDERSTOOD|POINTS|TICKET)[*_` ]{0,4}:[*_]{0,2}(.*)$\n?"
)
LINE_LENGTH = 2000


def fields_in(text: str) -> dict[str, str]:
    """The lines of the format, by their names in lower case. The first of each name counts."""
    fields: dict[str, str] = {}
    for name, said in LINE.findall(text):
        value = cut(flat(said), LINE_LENGTH).strip(" *")
        if not value.startswith(("<", "answer |", "yes |")):  # the format, only repeated
            fields.setdefault(name.lower(), value)
    return fields


def intent_in(fields: dict[str, str]) -> str | None:
    word = fields.get("intent", "").lower().strip(" `_.")
    return word if word in ("answer", "change", "steer", "stop") else None


def without_fields(text: str) -> str:
    return LINE.sub("", text)
