"""How much of an agent's context window its brief and its report may take."""

from typing import Literal

from msgspec import Struct

ReportLength = Literal["brief", "standard", "full"]
CHARACTERS_PER_TOKEN = 4
BRIEF_SHARE = 4  # a quarter: the rest is for reading code and running tests
SMALL_WINDOW = 32_000
# For each length of report: the most words that may come before the four lines, and how many tokens
# of the window each word needs. A small window therefore allows fewer words.
SUMMARIES = {"brief": (0, 1), "standard": (250, 40), "full": (1500, 10)}


class Budget(Struct, frozen=True):
    brief_characters: int | None  # None where the window is unknown
    summary_words: int


def budget_for(window: int | None, report: ReportLength | None) -> Budget:
    is_small = window and window < SMALL_WINDOW
    words, tokens_per_word = SUMMARIES[report or ("brief" if is_small else "standard")]
    if window is None:
        return Budget(None, words)
    return Budget(
        window * CHARACTERS_PER_TOKEN // BRIEF_SHARE, min(words, window // tokens_per_word)
    )
