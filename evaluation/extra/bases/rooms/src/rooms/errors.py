class BookingError(Exception):
    """A booking cannot be made or changed."""


class Clash(BookingError):
    """The room is taken."""
