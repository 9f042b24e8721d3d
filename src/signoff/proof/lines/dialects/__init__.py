"""What line evidence needs to know of each language: its statements, and how to break one."""
