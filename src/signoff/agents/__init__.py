"""Driving agents: the brief, the conversation and the report."""
