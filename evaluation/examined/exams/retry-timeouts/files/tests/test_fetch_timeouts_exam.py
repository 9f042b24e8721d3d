import asyncio

import pytest

from logflow.fetch import fetch


def test_timeout_is_retried(source):
    assert asyncio.run(fetch(source(TimeoutError(), TimeoutError(), "ok"))) == "ok"


def test_timeout_is_raised_once_attempts_are_used_up(source):
    last = TimeoutError("second")
    feed = source(TimeoutError("first"), last, "unread")
    with pytest.raises(TimeoutError) as caught:
        asyncio.run(fetch(feed, attempts=2))
    assert caught.value is last
    assert feed.replies == ["unread"]


def test_both_errors_share_the_attempts(source):
    feed = source(ConnectionError(), TimeoutError(), ConnectionError(), "unread")
    with pytest.raises(ConnectionError):
        asyncio.run(fetch(feed))
    assert feed.replies == ["unread"]


def test_other_errors_are_not_retried(source):
    for error in (OSError, PermissionError, ValueError, RuntimeError):
        feed = source(error(), "unread")
        with pytest.raises(error):
            asyncio.run(fetch(feed))
        assert feed.replies == ["unread"]


def test_fewer_than_one_attempt_is_refused(source):
    for attempts in (0, -1, -7):
        feed = source("unread")
        with pytest.raises(ValueError):
            asyncio.run(fetch(feed, attempts=attempts))
        assert feed.replies == ["unread"]


def test_one_attempt_is_allowed(source):
    assert asyncio.run(fetch(source("ok"), attempts=1)) == "ok"


def test_one_attempt_is_not_retried(source):
    feed = source(TimeoutError(), "unread")
    with pytest.raises(TimeoutError):
        asyncio.run(fetch(feed, attempts=1))
    assert feed.replies == ["unread"]
