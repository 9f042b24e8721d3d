"""One round of a job, in a process of its own: work, prove, repair, land."""
