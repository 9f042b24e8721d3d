import pytest

from invoicing.invoice import Invoice
from invoicing.money import format_amount


@pytest.mark.parametrize(
    "cents, text",
    [
        (100000, "$1,000.00"),
        (1200305, "$12,003.05"),
        (99999999, "$999,999.99"),
        (123456780, "$1,234,567.80"),
        (100000000001, "$1,000,000,000.01"),
    ],
)
def test_commas_between_thousands(cents, text):
    assert format_amount(cents) == text


@pytest.mark.parametrize("cents, text", [(0, "$0.00"), (7, "$0.07"), (99999, "$999.99")])
def test_small_amounts_stay(cents, text):
    assert format_amount(cents) == text


def test_huge_amount_keeps_its_cents():
    assert format_amount(1234567890123456789) == "$12,345,678,901,234,567.89"


def test_summary_has_commas():
    invoice = Invoice()
    invoice.add("crane", 200000000)
    invoice.add("book", 1250, 1, "zero")
    assert invoice.summary() == "2 lines, $2,400,012.50"
