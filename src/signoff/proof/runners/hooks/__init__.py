"""Copied into the sandbox. They run on the user's Python (3.8+), Node (18+) and sh, without us."""
