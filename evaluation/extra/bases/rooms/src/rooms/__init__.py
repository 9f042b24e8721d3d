"""Meeting room bookings."""

__version__ = "1.4.0"
