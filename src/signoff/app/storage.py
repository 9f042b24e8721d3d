"""Seeing which store is in use, and moving the data to another."""

from signoff.config.home import Home
from signoff.store.move import move_store
from signoff.store.owner import Choice, checked_url, choose_store, label, warn_of


def store_in_use(home: Home) -> Choice:
    """Which store has the user's data, and why. It raises if that store cannot be opened."""
    store, choice = choose_store(home)
    with store:
        warn_of(choice)
    return choice


def move_to(home: Home, url: str) -> tuple[str, int]:
    """Move all data. It returns the new store's URL, with no password, and the rows moved."""
    url = checked_url(url, "`--to`")
    return label(url), move_store(home, url)
