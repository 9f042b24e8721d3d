"""The MCP server, through which a coordinating agent starts jobs and reads their results."""
