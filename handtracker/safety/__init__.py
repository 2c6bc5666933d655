"""From evidence to the permit, and what a config must be to arm. No pixels and no I/O."""
