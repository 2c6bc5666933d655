"""The report: a period of the journal as one HTML page that needs no other file."""

from handtracker.history.report.page import write_report

__all__ = ["write_report"]
