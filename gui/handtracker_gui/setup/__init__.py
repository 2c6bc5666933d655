"""The guided set-up, with one page for each step."""
