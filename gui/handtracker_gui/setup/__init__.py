"""The guided set-up, one page a step."""
