"""Known tricks, found in the syntax of a change."""
