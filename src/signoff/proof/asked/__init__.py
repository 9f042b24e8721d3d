"""Is the work what was asked for? The exam, the criteria, and the user's commands and tests."""
