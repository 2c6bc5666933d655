"""What the monitor did: the journal, clips, sign-off records and the report."""
