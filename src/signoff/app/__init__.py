"""Use cases: what people can do to goals, todos, gates and the outbox.

Each function takes a home, opens the store itself and returns plain data. The CLI, the MCP server
and the dashboard call these, and hold no rules of their own.
"""
