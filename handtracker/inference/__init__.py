"""The networks: their catalogue, the CPU runtime and the self-check."""
