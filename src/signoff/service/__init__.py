"""Long-lived processes."""
