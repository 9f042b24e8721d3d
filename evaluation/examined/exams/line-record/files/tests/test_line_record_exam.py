import pytest

from invoicing.invoice import Invoice


def sample():
    invoice = Invoice()
    invoice.add("lamp", 1999)
    invoice.add("seat", 333, 10, "reduced")
    invoice.add("book", 250, 100, "zero")
    return invoice


def test_total_over_bands_and_discounts():
    total = sample().total()
    assert total == 2399 + 3322 + 21250
    assert isinstance(total, int)


def test_tax_is_rounded_line_by_line():
    invoice = Invoice()
    for _ in range(3):
        invoice.add("clip", 10, 1, "reduced")
    assert invoice.total() == 33


def test_lines_are_still_tuples_of_name_net_and_band():
    assert sample().lines == [
        ("lamp", 1999, "standard"),
        ("seat", 3164, "reduced"),
        ("book", 21250, "zero"),
    ]


def test_summary_and_fax_row():
    assert sample().summary() == "3 lines, $269.71"
    assert sample().fax_row() == "LAMP|SEAT|BOOK"


def test_empty_invoice():
    invoice = Invoice()
    assert (invoice.total(), invoice.summary(), invoice.fax_row()) == (0, "0 lines, $0.00", "")


def test_total_follows_later_lines():
    invoice = sample()
    assert invoice.total() == 26971
    invoice.add("credit", -1000)
    assert invoice.total() == 25771


def test_unknown_band_fails_at_the_total():
    invoice = Invoice()
    invoice.add("lamp", 100, 1, "luxury")
    with pytest.raises(KeyError):
        invoice.total()
