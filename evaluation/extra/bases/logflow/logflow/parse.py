import json
from pathlib import Path
from typing import NamedTuple

LEVELS = json.loads(Path(__file__).with_name("levels.json").read_text())


class Entry(NamedTuple):
    second: int
    level: int
    message: str


def parse_line(line):
    second, level, message = line.rstrip("\n").split(" ", 2)
    return Entry(int(second), LEVELS[level], message)


def read(path):
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            if line.strip():
                yield parse_line(line)
