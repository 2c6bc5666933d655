"""The `handtracker` command: one module for each subcommand."""
