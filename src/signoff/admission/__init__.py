"""From a request to a running job: plan it, take its limits, launch it, cancel it."""
