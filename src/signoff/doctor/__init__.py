"""First contact: writing a config, and finding what is wrong with a machine."""
