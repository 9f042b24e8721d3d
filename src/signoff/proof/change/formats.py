"""Files of data in the formats that Signoff can parse."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import yaml

from signoff.code.languages.base import file_names
from signoff.text import decode

MAX_PARSED_BYTES = 2**24
YAML_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # neither runs or checks a tag
# The tools that read these allow comments and trailing commas.
LENIENT_JSON = file_names(
    r"""[^/]*\.jsonc | (?:[tj]sconfig|tslint|deno|biome|turbo|typedoc|\.?devcontainer)[^/]*\.json
      | \.[^/]*rc\.json | \.vscode/.*\.json"""
)
STRING = r'("(?:[^"\\\n]|\\.)*+")'
# YAML that is filled in before it is read, such as a Helm chart's.
TEMPLATED = re.compile(rb"(?m)^\s*\{[{%]|(?<!\$)\{\{.*\}\}")
PARSE_ERRORS = (
    *(yaml.YAMLError, ElementTree.ParseError, configparser.Error, LookupError, RecursionError),
)
EXTENSIONS = {
    "JSON": ".json .jsonc .geojson .ipynb .webmanifest Pipfile.lock composer.lock",
    "JSON Lines": ".jsonl .ndjson",
    "TOML": ".toml Pipfile uv.lock poetry.lock pdm.lock Cargo.lock",
    "YAML": ".yaml .yml",
    "INI": ".ini",
    "XML": ".xml .xsd .xsl .svg",
}


def format_of(path: str) -> str | None:
    """The name of the file's format, if it is one that `content_of` reads."""
    names = {posixpath.basename(path), posixpath.splitext(path)[1].lower()}
    return next((name for name, known in EXTENSIONS.items() if names & set(known.split())), None)


def content_of(path: str, data: bytes) -> str:
    """What a file says, without its layout and comments. Raises ValueError if it does not parse.

    A file that cannot be parsed here, for its format or its size, is given as it is.
    """
    name = format_of(path)
    if not name or len(data) > MAX_PARSED_BYTES or (name == "YAML" and TEMPLATED.search(data)):
        return decode(data, "backslashreplace")
    if LENIENT_JSON.search(path):
        data = _strict_json(decode(data)).encode()
    try:
        return repr(READERS[name](data))
    except PARSE_ERRORS as error:
        raise ValueError(str(error)) from error


def says_the_same(path: str, old: bytes, new: bytes) -> bool:
    try:
        return content_of(path, old) == content_of(path, new)
    except ValueError:
        return False


def _strict_json(text: str) -> str:
    text = re.sub(rf"(?s){STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", r"\1", text)
    return re.sub(rf"{STRING}|,(?=\s*+[]}}])", r"\1", text)


def _yaml_events(data: bytes) -> list[object]:
    """Events, and not values, so that an alias is never expanded."""
    return [
        (event, event.implicit if isinstance(event, yaml.ScalarEvent) else None)
        for event in yaml.parse(decode(data), YAML_LOADER)
    ]


def _ini_lines(data: bytes) -> list[str]:
    """As they are written, since programs differ on what case and spaces mean."""
    text = decode(data)
    configparser.RawConfigParser(strict=False, allow_no_value=True).read_string(text)
    return [line for line in text.split("\n") if line.strip() and line[0] not in "#;"]


READERS: dict[str, Callable[[bytes], Any]] = {
    "JSON": lambda data: json.loads(decode(data)),
    "JSON Lines": lambda data: [json.loads(row) for row in decode(data).split("\n") if row.strip()],
    "TOML": lambda data: tomllib.loads(decode(data)),
    "YAML": _yaml_events,
    "INI": _ini_lines,
    "XML": lambda data: ElementTree.tostring(ElementTree.fromstring(data)),
}
