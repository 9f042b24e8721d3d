"""Settings: the user's, the repository's, and where state lives."""
