"""The dialects, by the name of their language."""

from signoff.proof.lines.dialects.base import Dialect
from signoff.proof.lines.dialects.go import Go
from signoff.proof.lines.dialects.javascript import JavaScript
from signoff.proof.lines.dialects.python import Python
from signoff.proof.lines.dialects.rust import Rust

DIALECTS: dict[str, Dialect] = {
    "python": Python(),
    "javascript": JavaScript(),
    "go": Go(),
    "rust": Rust(),
}
