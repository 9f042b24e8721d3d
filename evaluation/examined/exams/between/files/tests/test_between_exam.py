from logflow.parse import Entry
from logflow.stream import between


def log(*times):
    return [Entry(second, 20, f"at {second}") for second in times]


def test_start_is_kept_and_end_is_not():
    assert list(between(log(3, 4, 6, 7, 8), 4, 7)) == log(4, 6)


def test_equal_bounds_give_nothing():
    assert list(between(log(3, 4, 5), 4, 4)) == []


def test_no_start():
    assert list(between(log(0, 3, 6, 9), None, 6)) == log(0, 3)


def test_no_end():
    assert list(between(log(0, 3, 6, 10**12), 3, None)) == log(3, 6, 10**12)


def test_no_bounds():
    assert list(between(log(6, 0, 3), None, None)) == log(6, 0, 3)


def test_zero_is_a_real_bound():
    assert list(between(log(0, 1, 2), None, 0)) == []
    assert list(between(log(-1, 0, 1), 0, None)) == log(0, 1)


def test_unordered_entries_keep_their_order():
    assert list(between(log(7, 20, 5, 1, 9, 10, 6, 5), 5, 10)) == log(7, 5, 9, 6, 5)


def test_takes_a_stream():
    assert list(between(iter(log(1, 2, 3, 4)), 2, 4)) == log(2, 3)


def test_no_entries():
    assert list(between([], 1, 5)) == []
