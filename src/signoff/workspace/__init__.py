"""What a repository's checks are, and what they need: settings, setup and consent."""
