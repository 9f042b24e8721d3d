"""Messages whose meaning is plain, so that no model need read them.

Each rule is narrow. What it misses costs one short job, and what it took wrongly would be obeyed.
"""

import re

LONGEST = 200  # no longer message is only thanks, or only "stop"
# What may stand before a comment's own words: its place in a diff, and mentions.
LEAD = re.compile(r"(?:\S{1,300}:\d{1,9}: )?(?:\s*@[\w.-]{1,100}[,:]?(?!\S))*\s*")
POLITE = r"(?:(?:please|pls|now|also|and|then|ok|okay|(?:can|could|would|will) you)\W+){0,4}"
THANKS = re.compile(
    r"(?:(?:lgtm|sgtm|(?:looks?|sounds) (?:good|great|fine|right)(?: to me)?|makes sense|ship it"
    r"|(?:many )?thanks(?: a lot| so much| again)?|thank you(?: very much| so much)?|thx|ty|cheers"
    r"|(?:nice|good|great) (?:work|job|one|catch)|well done|nice|great|perfect|awesome|cool"
    r"|excellent|ok|okay|got it|noted|approved|merging|merged|that works|it works|thumbsup|tada"
    r"|1) )*"
)
GLAD = "\N{THUMBS UP SIGN}\N{PARTY POPPER}\N{ROCKET}\N{WHITE HEAVY CHECK MARK}\N{OK HAND SIGN}"
GLAD += "\N{CLAPPING HANDS SIGN}\N{PERSON WITH FOLDED HANDS}\N{HEAVY BLACK HEART}"
STOP = re.compile(
    rf"(?i){POLITE}(?:stop|cancel|abort|halt)(?: (?:working|work)(?: on (?:it|this|that))?"
    r"| it| this| that| the job)?(?:,? (?:now|please|thanks))*[.!?\s]*"
)
ORDER = re.compile(r"(?i)\W*do:\s*")
VERBS = "add|fix|implement|change|rename|remove|delete|refactor|replace|bump|upgrade|handle|convert"
VERBS += "|migrate|revert|document|support"
# "Fix worked, thanks" and "Support says so" start with the same words, so a verb needs a "please"
# before it or an object after it.
IMPERATIVE = re.compile(
    rf"(?i)(?=\w+ (?:the|an?|this|that|it|these|those)\b|please|pls|also|(?:can|could|would) you)"
    rf"(?P<polite>{POLITE})(?:{VERBS}) (?!(?:me|us|yourself)\b)"
)
NOT_CODE = re.compile(
    r"(?i)\b(?:tickets?|issues?|cards?|board|labels?|reviewers?)\b|#\d|\b[a-z]+-\d|\bcomments? on\b"
)
POINTER = re.compile(rf"(?i)\W*(?:do:\s*)?{POLITE}\w+ (?:this|that|it|these|those|the above)\b")


def is_thanks(text: str) -> bool:
    """Whether it only acknowledges, as "LGTM, thanks!" does."""
    said = _own(text).lower()
    if len(said) > LONGEST or "?" in said or "-1" in said:
        return False
    words = re.findall(r"[^\W_]+", said)
    if not words:
        return any(sign in said for sign in GLAD)
    is_number = "1" in words and "+1" not in said
    return not is_number and bool(THANKS.fullmatch(" ".join(words) + " "))


def is_stop(text: str) -> bool:
    said = _own(text)
    return len(said) <= LONGEST and bool(STOP.fullmatch(said))


def is_order(text: str) -> bool:
    """Whether it starts with `do:`, which always means a change to the code."""
    return bool(ORDER.match(_own(text)))


def without_order(text: str) -> str:
    found = ORDER.match(text)
    return text[found.end() :] if found else text


def is_imperative(text: str) -> bool:
    """Whether it plainly asks for a change to the code, as "Fix the pager" does."""
    said = _own(text)
    found = IMPERATIVE.match(said)
    if not found or NOT_CODE.search(said):
        return False
    return "?" not in said or "you" in found["polite"].lower()


def is_pointer(text: str) -> bool:
    """Whether its verb's object is something said before, as in "Fix this"."""
    return bool(POINTER.match(_own(text)))


def is_only_pointer(text: str) -> bool:
    """Whether it says no more than that."""
    found = POINTER.match(_own(text))
    return bool(found and re.fullmatch(r"(?i)\W*(?:please\W*)?", _own(text)[found.end() :]))


def ticket_pattern(slug: str) -> str:
    """A regular expression for the ways to name a ticket. A bare number names none."""
    number = slug.removeprefix("#")
    name = rf"(?:#|(?:issue|ticket) ){number}" if number.isdecimal() else re.escape(slug)
    return rf"(?i:(?<![\w-]){name}(?![\w-]))"


def _own(text: str) -> str:
    lead = LEAD.match(text)
    return text[lead.end() if lead else 0 :].strip()
