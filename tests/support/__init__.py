"""What the tests share: projects, servers and stand-ins."""
