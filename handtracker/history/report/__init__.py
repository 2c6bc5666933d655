"""HTML pages that need no other file: a period of the journal, and the sign-off record."""

from handtracker.history.report.page import write_report
from handtracker.history.report.sign_off_page import write_sign_off_page

__all__ = ["write_report", "write_sign_off_page"]
