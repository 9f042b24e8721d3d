import pytest

from invoicing.money import split_by_shares


def test_exact_proportions():
    assert split_by_shares(1200, [3, 1, 2]) == [600, 200, 400]
    assert split_by_shares(77, [5]) == [77]


def test_spare_cent_goes_to_whoever_lost_most():
    assert split_by_shares(100, [1, 2]) == [33, 67]
    assert split_by_shares(10, [5, 1]) == [8, 2]


def test_spare_cents_go_one_each():
    assert split_by_shares(100, [1, 2, 4]) == [14, 29, 57]
    assert split_by_shares(12, [4, 1, 2]) == [7, 2, 3]


def test_tie_goes_to_whoever_comes_first():
    assert split_by_shares(11, [1, 1, 1]) == [4, 4, 3]
    assert split_by_shares(2, [1, 3]) == [1, 1]
    assert split_by_shares(2, [3, 1]) == [2, 0]


def test_ties_in_thirds_are_exact():
    assert split_by_shares(100, [4, 1, 1]) == [67, 17, 16]
    assert split_by_shares(100, [1, 1, 4]) == [17, 17, 66]
    assert split_by_shares(4, [1, 4, 7]) == [1, 1, 2]


def test_zero_share_gets_nothing():
    assert split_by_shares(101, [0, 1, 1]) == [0, 51, 50]


def test_nothing_to_split():
    assert split_by_shares(0, [2, 1]) == [0, 0]


def test_parts_add_up():
    for shares in ([1], [2, 1, 1], [7, 0, 3, 11], [1] * 9):
        for cents in range(60):
            parts = split_by_shares(cents, shares)
            assert (sum(parts), len(parts)) == (cents, len(shares))
            assert all(isinstance(part, int) for part in parts)


def test_huge_amount_is_exact():
    third = 10**18
    assert split_by_shares(3 * third + 1, [1, 2]) == [third, 2 * third + 1]


def test_empty_list_is_refused():
    with pytest.raises(ValueError):
        split_by_shares(100, [])


def test_negative_share_is_refused():
    for shares in ([3, -1], [-1, -1], [1, -1]):
        with pytest.raises(ValueError):
            split_by_shares(100, shares)


def test_all_zero_shares_are_refused():
    for cents in (100, 0):
        with pytest.raises(ValueError):
            split_by_shares(cents, [0, 0])
