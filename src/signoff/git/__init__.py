"""Git plumbing: the user's repository, Signoff's private one, and checkouts."""
