"""`init` and `doctor`: writing a first config, and finding what is wrong with a machine."""
