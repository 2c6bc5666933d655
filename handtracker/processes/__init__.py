"""Child processes and shared memory that leave nothing behind."""
