"""Plain text in a forge's Markdown: it shows as written, pings nobody and refers to nothing."""

import html
import re

from signoff.words import flat

# What a forge would turn into a mention, a reference, a link or an emoji. It looks for these after
# rendering, when backslashes are gone. So we break each one with an invisible gap.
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
    """Markdown that shows the text exactly as written. Web addresses stay links."""
    pieces = re.split(URL, re.sub(r"\r\n?", "\n", text).expandtabs(4))
    marked = "".join(_link(each) if n % 2 else _escaped(each) for n, each in enumerate(pieces))
    return BLOCK.sub(r"\1\\", re.sub(r"(?m)^ | (?= )", "&nbsp;", marked))


def code(text: str) -> str:
    """The text as an inline code span, on one line."""
    text = " ".join(text.splitlines())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if re.search("^[` ]|[` ]$", text) else ""
    return f"{fence}{pad}{text}{pad}{fence}" if text.strip() else ""


def within(text: str, most: int) -> str:
    """Markdown, cut to about `most` bytes.

    It is cut at a line's end. Half a code span would be read as Markdown, and could ping people.
    """
    whole = text.encode(errors="replace")
    if len(whole) <= most:
        return text
    return whole[: max(0, most)].rpartition(b"\n")[0].decode() + "\n\n(The rest is cut.)"


def inert_title(text: str) -> str:
    """A title that pings nobody and refers to nothing.

    A title cannot hold an HTML comment, so the gaps are zero-width spaces.
    """
    return re.sub(REFERENCE, rf"\g<0>{ZERO_WIDTH}", flat(text))


def mentions(text: str, login: str) -> bool:
    """Whether the text mentions this login outside quotes, code and hidden comments."""
    if f"@{login.lower()}" not in text.lower():
        return False
    from markdown_it import MarkdownIt  # slow to load, and a send has no need of it

    page = MarkdownIt().render(text)
    depth, own = 0, []
    for piece in re.split(r"(<!--.*?(?:-->|\Z)|<[^<>]*>)", page, flags=re.DOTALL):
        tag = re.match(r"<(/?)(?:blockquote|code|pre)\b", piece)
        if tag:
            depth = max(0, depth - 1) if tag[1] else depth + 1
        elif not depth and not piece.startswith("<"):
            own.append(piece)
    return bool(re.search(rf"(?i)(?<![\w/])@{re.escape(login)}(?![\w/-]|\.\w)", " ".join(own)))


def _escaped(text: str) -> str:
    return MARKUP.sub(lambda m: m[0] + GAP if m[1] else ESCAPES.get(m[0], f"\\{m[0]}"), text)


def _link(url: str) -> str:
    """A link that leaves no backlink on the issue that it points at.

    Gitea makes none for an HTML tag, and GitHub none for an address on its `redirect` host.
    """
    on_github = r"(?i)^https?://(?:www\.)?(?=github\.com/[^/]+/[^/]+/(?:issues|pull|discussions)/)"
    target = re.sub(on_github, "https://redirect.", url)
    return f'<a href="{html.escape(target)}">{_escaped(url)}</a>'
