"""Signoff signs off only on work that it has proven. Only `signoff.api` is public."""
