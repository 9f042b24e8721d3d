"""The way from a sandbox to its model. It holds the key, and counts tokens and cost."""
