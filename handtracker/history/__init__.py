"""The history of what the monitor did: the journal, clips, sign-off records and the report."""
