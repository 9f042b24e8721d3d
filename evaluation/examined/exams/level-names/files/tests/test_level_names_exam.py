import pytest

from logflow.stream import at_least


@pytest.mark.parametrize(
    ("name", "seconds"),
    [("debug", [1, 2, 5, 9]), ("info", [1, 2, 5]), ("warn", [2, 5]), ("error", [5])],
)
def test_each_name(entries, name, seconds):
    assert [entry.second for entry in at_least(entries, name)] == seconds


@pytest.mark.parametrize("name", ["WARN", "Warn", "wArN"])
def test_any_case(entries, name):
    assert [entry.second for entry in at_least(iter(entries), name)] == [2, 5]


@pytest.mark.parametrize(
    ("level", "seconds"),
    [(0, [1, 2, 5, 9]), (20, [1, 2, 5]), (25, [2, 5]), (41, [])],
)
def test_numbers_still_work(entries, level, seconds):
    assert [entry.second for entry in at_least(entries, level)] == seconds


@pytest.mark.parametrize("name", ["loud", ""])
def test_unknown_name_is_refused(entries, name):
    with pytest.raises((ValueError, LookupError)):
        list(at_least(entries, name))


def test_unknown_name_is_refused_with_no_entries():
    with pytest.raises((ValueError, LookupError)):
        list(at_least([], "loud"))
