"""One file for each agent program that Signoff knows how to start."""
