import asyncio

import pytest

from logflow.fetch import fetch


def test_tries_again(source):
    assert asyncio.run(fetch(source(ConnectionError(), "ok"))) == "ok"


def test_gives_up(source):
    with pytest.raises(ConnectionError):
        asyncio.run(fetch(source(ConnectionError(), ConnectionError()), attempts=2))
