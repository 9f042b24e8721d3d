"""Signoff's own agent, for local models."""
