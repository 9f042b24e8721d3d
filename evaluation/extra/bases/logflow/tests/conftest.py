from pathlib import Path

import pytest

from logflow.parse import read


class Source:
    def __init__(self, replies):
        self.replies = list(replies)

    async def read(self):
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return reply


@pytest.fixture
def source():
    return lambda *replies: Source(replies)


@pytest.fixture
def entries():
    return list(read(Path(__file__).parent / "data" / "app.log"))
