"""Files that a check's commands write in the checkout, and reading those that are XML."""

import hashlib
from collections.abc import Iterator
from glob import escape
from pathlib import Path
from posixpath import normpath
from typing import TYPE_CHECKING

from signoff.files import read_untrusted
from signoff.proof.runners import base
from signoff.proof.runners.base import Probe

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

PIECE = 2**20  # a report is parsed in pieces, so that one with too many tests can be left early


class Reports:
    """The files that match some globs, from the check's folder."""

    def __init__(self, cwd: str, globs: tuple[str, ...]) -> None:
        self.patterns = [normpath(f"{escape(cwd)}/{glob}") for glob in globs]
        self.stale: set[bytes] = set()

    def ignore_existing(self, probe: Probe) -> None:
        """Call before the run. Touching or copying an old report does not make it new."""
        self.stale = {hashlib.sha256(data).digest() for _, data in self.written(probe)}

    def written(self, probe: Probe) -> Iterator[tuple[Path, bytes]]:
        files = {file for pattern in self.patterns for file in probe.checkout.glob(pattern)}
        for file in sorted(files):
            data = read_untrusted(probe.checkout, file, base.MAX_REPORT_MB * 2**20 + 1)
            if data and hashlib.sha256(data).digest() not in self.stale:
                yield file.relative_to(probe.checkout), data


def elements(data: bytes, tag: str, *, may_name_a_dtd: bool = False) -> Iterator["Element"]:
    """Each whole element with this tag. If the XML is broken, raise ValueError after them."""
    from xml.etree.ElementTree import TreeBuilder  # late: few checks need these
    from xml.parsers import expat

    def on_doctype(_name: str, _system: object, _public: object, has_definitions: int) -> None:
        if has_definitions or not may_name_a_dtd:  # a DTD that is only named is never fetched
            raise ValueError("it has a DOCTYPE, which could define entities")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    closed: list[Element] = []
    parser.StartDoctypeDeclHandler = on_doctype
    parser.StartElementHandler = builder.start
    parser.CharacterDataHandler = builder.data
    parser.EndElementHandler = lambda name: closed.append(builder.end(name))
    data = data.lstrip()
    problem = None
    for start in range(0, len(data) + 1, PIECE):
        try:
            parser.Parse(data[start : start + PIECE], start + PIECE > len(data))
        except expat.ExpatError as error:
            problem = ValueError(error)
        yield from (element for element in closed if element.tag == tag)
        if problem:
            raise problem
        closed.clear()
