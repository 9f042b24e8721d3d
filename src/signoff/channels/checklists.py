"""The task lists in a ticket's Markdown, whose items say when the ticket is done.

Issue templates have boxes too, for the reporter to tick. Those are told apart by their wording and
their heading. In doubt an item counts: a needless criterion shows, and a lost one does not.
"""

import re
from collections.abc import Iterable, Iterator

from signoff.words import flat

BOX = r"\[ ?[xX]? ?\]"
ITEM = re.compile(rf"{BOX}\s+(.+)", re.DOTALL)
TICK = re.compile(r"(?<=[-*+.)])([ \t]+)\[ ?[xX]? ?\](?=\s)")
# A code span is matched first, so that a comment's marks within it are kept.
COMMENT = re.compile(r"(`[^`]*`)|<!--.*?(?:-->|\Z)", re.DOTALL)
STRUCK_OUT = re.compile(r"~~?[^~]+~~?\.?")
LABEL = re.compile(r"\*\*[^*]+\*\*:?|.+:")  # a line of prose that serves as a heading

# Under such a heading every item counts, whatever its wording.
WANTED = re.compile(r"(?i)\b(?:acceptance|criteria|definition of done|done when)\b")
# Under such a heading none does.
FORM = re.compile(
    r"(?i)\b(?:code of conduct|existing issues?|pre-?flight|before (?:you )?(?:submit|fil|open))"
    r"|\b(?:are|would|do) you (?:be )?(?:willing|like|want|interested)"
    r"|^\W*(?:duplicates|terms|contribut(?:ing|ion)|participation|self[- ]checks?)\W*$"
)
# Under such a heading, short items are choices and not demands.
CHOICES = re.compile(
    r"(?i)\b(?:affected|platforms?|operating systems?|os|browsers?|environment|severity|priority"
    r"|(?:issue|bug|request) type|type of)\b"
)
LONGEST_CHOICE = 3  # words
# What a reporter says of themselves. "I can log in" and "I am sent to the basket" are demands.
PLEDGE = re.compile(
    r"(?i)\W*(?:yes\W+)?(?:I|we)(?:['\u2019]ve\b"
    r"|(?:['\u2019](?:d|ll)| would| will| can) (?:like to |be \w+ to )?"
    r"(?:work on|help|contribute|implement|reproduce|confirm that"
    r"|(?:submit|open|send) a (?:PR|pull|patch))\b"
    r"|(?:['\u2019](?:m|re)| am| are) (?:willing|happy|using|running|sure|aware|interested"
    r"|reporting|submitting|on the latest)\b"
    r"| (?:have|had|did)(?:n['\u2019]t| not)? (?:also |already |\w+ly )?"
    r"(?:\w+ed|read|run|made|written|found|find|done)\b"
    r"| (?:also |already |\w+ly )?(?:\w+[^e]ed|read|ran|made|agreed?|confirm|understand|acknowledge"
    r"|believe)\b)"
)
# What a template asks of the reporter: a chore, the kind of report, or the answer to a question.
CHORE = re.compile(
    r"(?i)\W*(?:please )?(?:search|check|read|follow)(?:ed)?\b.{0,60}"
    r"\b(?:existing issues|duplicate issues?|already an issue|code of conduct|contributing guide)"
    r"|\W*read the \[?(?:docs|documentation|FAQ)\b"
    r"|\W*this (?:issue |bug |request )?is not a duplicate"
    r"|\W*(?:bug(?: report)?|feature(?: request)?|question|other)\W*$"
    r"|\W*(?:(?:did|have|are|can) you|is this)\b"
)


def criteria_in(texts: Iterable[str]) -> list[str]:
    """The items of the texts' task lists, ticked or not: each once, and on one line."""
    found = (
        item for text in texts for heading, item in _items(text) if _is_a_demand(heading, item)
    )
    return list(dict.fromkeys(found))


def without_ticks(text: str) -> str:
    """The text with its boxes empty, and with what a forge may tidy as it saves a tick evened out.

    Hashes of the result are stored, so it must stay the same for the same text.
    """
    lines = (line.rstrip() for line in TICK.sub(r"\1[ ]", text).splitlines())
    return "\n".join(filter(None, lines))


def _items(text: str) -> Iterator[tuple[str, str]]:
    """Each item with a box, and the heading above it. Quotes, code and comments hold none."""
    if not re.search(BOX, text):
        return
    from markdown_it import MarkdownIt  # slow to load, and most tickets have no box

    tokens = MarkdownIt().disable("inline").parse(text.removeprefix("\ufeff"))
    heading = ""
    quotes = 0
    for index, token in enumerate(tokens):
        if token.tag == "blockquote":
            quotes += token.nesting
        if token.type != "inline" or quotes:
            continue
        words = flat(COMMENT.sub(r"\1", token.content))
        block = tokens[index - 1]
        item = ITEM.fullmatch(words)
        if item and tokens[index - 2].type == "list_item_open":
            yield heading, item[1]
        elif block.type == "heading_open" or (block.level == 0 and LABEL.fullmatch(words)):
            heading = words


def _is_a_demand(heading: str, item: str) -> bool:
    if STRUCK_OUT.fullmatch(item):
        return False
    if WANTED.search(heading):
        return True
    if CHOICES.search(heading) and len(item.split()) <= LONGEST_CHOICE:
        return False
    return not (FORM.search(heading) or PLEDGE.match(item) or CHORE.match(item))
