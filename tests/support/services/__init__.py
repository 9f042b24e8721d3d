"""The services behind the channels: real where one can run here, and else a stand-in on loopback.

Each module has a `serve(request, monkeypatch)` that yields a `Service`, for `test_channels.py`.
"""


class Service:
    settings = ""  # the lines under [channels.NAME]; `serve` also exports any token
    thread = None  # one that exists
    limit = None  # the most characters in one post
    faults = ("before", "after", "limit", "refuse")

    def received(self):
        """The text that a person would see in each of our posts, oldest first."""
        raise NotImplementedError

    def effects(self):
        """The pings and markup that our posts have caused, by the service's own rules."""
        return []

    def fail_next(self, *faults):
        """For the next posts in turn. None lets one through. `before` and `after` fail with no
        clear answer, before or after the post is committed. `limit` is a rate limit of 30 s or
        more, and `refuse` a permanent error."""
        raise NotImplementedError
