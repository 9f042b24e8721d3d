import pytest

from invoicing.money import parse_amount


@pytest.mark.parametrize(
    "text, cents",
    [("-12.50", -1250), ("-308.07", -30807), ("-7", -700), ("-3.5", -350), (" -4.25\n", -425)],
)
def test_negative_amounts(text, cents):
    assert parse_amount(text) == cents


@pytest.mark.parametrize("text, cents", [("-0.50", -50), ("-0.01", -1), ("-0.00", 0)])
def test_refunds_under_a_dollar(text, cents):
    assert parse_amount(text) == cents


@pytest.mark.parametrize("text, cents", [("308.07", 30807), ("0.5", 50), ("0", 0)])
def test_positive_amounts_stay(text, cents):
    assert parse_amount(text) == cents


@pytest.mark.parametrize("text", ["", "-", "--5.00", "-ten", "-1.234", "1-2"])
def test_nonsense_is_still_refused(text):
    with pytest.raises(ValueError):
        parse_amount(text)
