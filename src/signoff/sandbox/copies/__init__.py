"""Finding where a plain install has copied the repository's own code, which tests then import."""
