"""Reading code: its syntax and its secrets."""
