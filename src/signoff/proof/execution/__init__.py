"""Running checks in a sandbox: on the base, the snapshot and variants of them."""
