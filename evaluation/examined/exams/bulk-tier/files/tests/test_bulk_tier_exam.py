import pytest

from invoicing.discounts import bulk_percent
from invoicing.invoice import Invoice


@pytest.mark.parametrize("quantity", [500, 501, 20000])
def test_new_tier(quantity):
    assert bulk_percent(quantity) == 20


@pytest.mark.parametrize(
    "quantity, percent",
    [(1, 0), (9, 0), (10, 5), (99, 5), (100, 15), (499, 15)],
)
def test_other_tiers_stay(quantity, percent):
    assert bulk_percent(quantity) == percent


def test_invoice_gets_the_new_tier():
    invoice = Invoice()
    invoice.add("pen", 100, 500)
    assert invoice.total() == 48000
