"""Isolation for everything that an agent wrote or runs."""
