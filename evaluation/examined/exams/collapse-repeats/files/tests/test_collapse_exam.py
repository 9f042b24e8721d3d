from logflow.parse import Entry
from logflow.stream import collapse


def test_a_run_becomes_one_entry_with_the_first_second():
    log = [Entry(4, 30, "flap"), Entry(6, 30, "flap"), Entry(90, 30, "flap")]
    assert list(collapse(log)) == [Entry(4, 30, "flap (x3)")]


def test_a_run_of_two():
    (entry,) = collapse([Entry(8, 20, "up"), Entry(7, 20, "up")])
    assert (entry.second, entry.level, entry.message) == (8, 20, "up (x2)")


def test_a_long_run():
    log = [Entry(second, 40, "down") for second in range(12)]
    assert list(collapse(log)) == [Entry(0, 40, "down (x12)")]


def test_single_entries_are_untouched(entries):
    assert list(collapse(entries)) == list(entries)


def test_another_level_is_not_a_repeat():
    log = [Entry(1, 20, "slow"), Entry(2, 30, "slow")]
    assert list(collapse(list(log))) == log


def test_only_consecutive_entries_collapse():
    log = [Entry(1, 20, "up"), Entry(2, 20, "down"), Entry(3, 20, "up")]
    assert list(collapse(list(log))) == log


def test_each_run_in_a_stream_has_its_own_count():
    log = (Entry(second, 20, message) for second, message in enumerate("aaabbcaa"))
    assert list(collapse(log)) == [
        Entry(0, 20, "a (x3)"),
        Entry(3, 20, "b (x2)"),
        Entry(5, 20, "c"),
        Entry(6, 20, "a (x2)"),
    ]


def test_a_message_that_looks_collapsed_is_another_message():
    log = [Entry(1, 20, "up"), Entry(2, 20, "up"), Entry(3, 20, "up (x2)")]
    assert list(collapse(log)) == [Entry(1, 20, "up (x2)"), Entry(3, 20, "up (x2)")]


def test_no_entries():
    assert list(collapse([])) == []
