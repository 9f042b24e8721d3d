import pytest

from logflow.parse import Entry, parse_line


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("3 INFO up\n", Entry(3, 20, "up")),
        ("40 ERROR no route to host", Entry(40, 40, "no route to host")),
    ],
)
def test_parse_line(line, entry):
    assert parse_line(line) == entry


def test_read_skips_blank_lines(entries):
    assert [entry.second for entry in entries] == [1, 2, 5, 9]
