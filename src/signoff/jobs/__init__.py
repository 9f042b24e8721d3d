"""A job's life: admission, work, record and recovery."""
