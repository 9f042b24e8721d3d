"""Programs that run in the project's own Python or Node, and say what is installed."""
