"""Plain text in a forge's Markdown: it shows as written, pings nobody and refers to nothing."""

import html
import re

from signoff.words import flat

# A forge looks for these in the rendered text, where no escape is left. Only a gap stops them.
REFERENCE = (
    r"@(?=[\w-])|[#!](?=\d)|\b(?i:gh)-(?=\d)"  # people and issues
    r"|:(?=//|[\w+-]{1,60}:)|www(?=\.)|\b[0-9a-f](?=[0-9a-f]{6,63}\b)"  # links, emoji and commits
)
GAP, ZERO_WIDTH = "<!-- -->", "\u200b"
URL = r"(https?://[A-Za-z0-9][\w.~:/?#@!$&*+,;=%-]*[\w/=])"
MARKUP = re.compile(rf"({REFERENCE})|[\\`*\[\]<>&~|$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
BLOCK = re.compile(r"^(\d{1,9}(?=[.)](?:\s|&nbsp;|$))|(?=[-+=#:]))", re.MULTILINE)
# With a backslash, these two would start a formula on one forge or another.
ESCAPES = {"[": f"&#91;{GAP}", "$": r"<span>\$</span>"}


def escaped(text: str) -> str:
    pieces = re.split(URL, re.sub(r"\r\n?", "\n", text).expandtabs(4))
    marked = "".join(_link(each) if n % 2 else _escaped(each) for n, each in enumerate(pieces))
    return BLOCK.sub(r"\1\\", re.sub(r"(?m)^ | (?= )", "&nbsp;", marked))


def code(text: str) -> str:
    """An inline span, on one line."""
    text = " ".join(text.splitlines())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " * bool(re.search("^[` ]|[` ]$", text))
    return f"{fence}{pad}{text}{pad}{fence}" if text.strip() else ""


def inert_title(text: str) -> str:
    """A title takes no markup, so its gaps are characters that have no width."""
    return re.sub(REFERENCE, rf"\g<0>{ZERO_WIDTH}", flat(text))


def mentions(text: str, login: str) -> bool:
    """In the writer's own words: not in a quote, in code or in a hidden comment."""
    if f"@{login.lower()}" not in text.lower():
        return False
    from markdown_it import MarkdownIt  # slow to load, and a send has no need of it

    page = MarkdownIt().render(text)
    depth, own = 0, []
    for piece in re.split(r"(<!--.*?(?:-->|\Z)|<[^<>]*>)", page, flags=re.DOTALL):
        if tag := re.match(r"<(/?)(?:blockquote|code|pre)\b", piece):
            depth = max(0, depth - 1) if tag[1] else depth + 1
        elif not depth and not piece.startswith("<"):
            own.append(piece)
    return bool(re.search(rf"(?i)(?<![\w/])@{re.escape(login)}(?![\w/-]|\.\w)", " ".join(own)))


def _escaped(text: str) -> str:
    return MARKUP.sub(lambda m: m[0] + GAP if m[1] else ESCAPES.get(m[0], f"\\{m[0]}"), text)


def _link(url: str) -> str:
    """Gitea takes no reference from a tag, and GitHub none from its `redirect` host."""
    on_github = r"(?i)^https?://(?:www\.)?(?=github\.com/[^/]+/[^/]+/(?:issues|pull|discussions)/)"
    target = re.sub(on_github, "https://redirect.", url)
    return f'<a href="{html.escape(target)}">{_escaped(url)}</a>'
