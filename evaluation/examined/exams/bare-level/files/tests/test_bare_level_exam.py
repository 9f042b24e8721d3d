import pytest

from logflow.parse import Entry, parse_line, read


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("17 INFO", Entry(17, 20, "")),
        ("23 INFO\n", Entry(23, 20, "")),
        ("0 ERROR\n", Entry(0, 40, "")),
        ("8 WARN \n", Entry(8, 30, "")),
    ],
)
def test_nothing_after_the_level_is_an_empty_message(line, entry):
    assert parse_line(line) == entry


def test_read_keeps_heartbeats(tmp_path):
    path = tmp_path / "beat.log"
    path.write_text("1 WARN low on disk\n2 INFO\n\n3 ERROR gone\n4 DEBUG")
    assert list(read(path)) == [
        Entry(1, 30, "low on disk"),
        Entry(2, 20, ""),
        Entry(3, 40, "gone"),
        Entry(4, 10, ""),
    ]


def test_a_message_keeps_its_spaces():
    assert parse_line("5 INFO   at  main \n") == Entry(5, 20, "  at  main ")


@pytest.mark.parametrize("line", ["17\n", "17 LOUD\n", "soon INFO\n"])
def test_a_broken_line_is_still_refused(line):
    with pytest.raises((ValueError, LookupError)):
        parse_line(line)
