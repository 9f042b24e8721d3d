import pytest

from invoicing.invoice import Invoice


@pytest.mark.parametrize("band", ["standrd", "luxury"])
def test_add_refuses_an_unknown_band_and_names_it(band):
    invoice = Invoice()
    with pytest.raises(Exception, match=band):
        invoice.add("desk", 10000, 1, band)


def test_add_refuses_an_empty_band():
    invoice = Invoice()
    with pytest.raises(Exception):
        invoice.add("desk", 10000, band="")
    assert invoice.lines == []


def test_refused_line_is_not_added():
    invoice = Invoice()
    invoice.add("lamp", 1000)
    with pytest.raises(Exception, match="reducd"):
        invoice.add("seat", 500, band="reducd")
    assert invoice.summary() == "1 lines, $12.00"
    assert invoice.fax_row() == "LAMP"


@pytest.mark.parametrize("band, total", [("standard", 2400), ("reduced", 2100), ("zero", 2000)])
def test_known_bands_are_accepted(band, total):
    invoice = Invoice()
    invoice.add("lamp", 2000, band=band)
    assert invoice.total() == total
