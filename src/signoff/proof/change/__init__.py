"""What a change is made of: its files, functions and tests."""
