"""Per-test results from the user's own command."""
