"""Where a job runs: on the machine that started it, or on one of a fleet's workers."""
