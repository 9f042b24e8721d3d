import pytest

from invoicing.invoice import Invoice


def sample():
    invoice = Invoice()
    invoice.add("lamp", 5000)
    invoice.add("book", 1000, 2, "zero")
    return invoice


def test_coupon_comes_off_every_line():
    invoice = sample()
    invoice.apply_coupon("WELCOME")
    assert invoice.total() == 7200
    assert invoice.summary() == "2 lines, $72.00"
    assert invoice.fax_row() == "LAMP|BOOK"


def test_coupon_covers_later_lines():
    invoice = sample()
    invoice.apply_coupon("STAFF")
    invoice.add("seat", 2000, 1, "reduced")
    assert invoice.total() == 5600 + 1470


def test_coupon_comes_after_the_bulk_discount():
    invoice = Invoice()
    invoice.apply_coupon("STAFF")
    invoice.add("pad", 100, 100, "zero")
    assert invoice.total() == 5950


def test_coupon_is_worked_out_line_by_line():
    invoice = Invoice()
    for name in "abc":
        invoice.add(name, 104, 1, "zero")
    invoice.apply_coupon("WELCOME")
    assert invoice.total() == 3 * 94


def test_unknown_code_is_refused():
    invoice = sample()
    with pytest.raises(ValueError):
        invoice.apply_coupon("BOGUS")
    assert invoice.total() == 8000


def test_unknown_code_keeps_the_earlier_coupon():
    invoice = sample()
    invoice.apply_coupon("STAFF")
    with pytest.raises(ValueError):
        invoice.apply_coupon("BOGUS")
    assert invoice.total() == 5600


def test_tax_is_on_the_discounted_amount():
    invoice = Invoice()
    invoice.add("clip", 70)
    invoice.apply_coupon("WELCOME")
    assert invoice.total() == 63 + 13


def test_tax_is_rounded_after_the_coupon():
    invoice = Invoice()
    invoice.add("clip", 30, 1, "reduced")
    invoice.apply_coupon("WELCOME")
    assert invoice.total() == 27 + 1


def test_second_coupon_replaces_the_first():
    invoice = sample()
    invoice.apply_coupon("STAFF")
    assert invoice.total() == 5600
    invoice.apply_coupon("WELCOME")
    assert invoice.total() == 7200


def test_same_coupon_twice_counts_once():
    invoice = sample()
    invoice.apply_coupon("WELCOME")
    invoice.apply_coupon("WELCOME")
    assert [invoice.total(), invoice.total()] == [7200, 7200]


def test_other_invoices_get_no_discount():
    sample().apply_coupon("STAFF")
    assert sample().total() == 8000
