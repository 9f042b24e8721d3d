import pytest

from support.baskets import Basket


@pytest.fixture
def basket(tmp_path, clean_environment):
    return Basket(tmp_path / "basket")
