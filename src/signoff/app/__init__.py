"""What people do to goals, gates and the outbox. Every face calls these."""
