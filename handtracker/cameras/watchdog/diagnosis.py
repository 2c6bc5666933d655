"""Names a failure from its error, its log lines, its exit code or its crash dump."""

import json
import re
import signal
from collections.abc import Iterable

from handtracker.errors import CameraError, HandTrackerError

Diagnosis = tuple[str, str]  # a name in `events.TEXTS`, and the words that show it

UNREACHABLE = ("no_camera", "in_use", "no_permission", "boot_failed")

# In depthai's log lines, the most telling first. After any of these the device does not recover.
_FATAL = {
    "resource_locker": r"ResourceLocker[.\w]*\W+\d|likely deadlock",
    "firmware_crash": r"Fatal error\. Please report|Fatal error on \w+ CPU|firmware crashed",
    "link_lost": r"ping was missed",
}
_WINDOWS_CRASHES = 0xC0000000  # exit codes from here on, such as an access violation
_CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE")


def from_log(lines: Iterable[str]) -> Diagnosis | None:
    return _search(list(lines))


def from_error(error: HandTrackerError) -> Diagnosis:
    """Name the failure behind an error. A crash's error quotes the last line of the log."""
    name = error.kind if isinstance(error, CameraError) else "failed"
    if name == "firmware_crash" and (found := _search([str(error)])):
        return found
    return name, str(error)


def from_exit(code: int | None, last_line: str) -> Diagnosis:
    if code is not None and code >= _WINDOWS_CRASHES:
        return "segfault", f"exit code {code:#x}"
    if code is not None and code < 0:
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        return "segfault" if name in _CRASH_SIGNALS else "killed", name
    if code in (0, signal.SIGTERM):  # the second is what a kill by psutil leaves on Windows
        return "killed", "SIGTERM"
    return "failed", last_line or f"exit code {code}"


def from_dump(dump: str) -> Diagnosis:
    """Name the failure in a crash dump. From depthai 2.28 on, only the dump has the assertion."""
    try:
        sources = [report["errorSourceInfo"] for report in json.loads(dump)["crashReports"]]
        asserts = [source["assertContext"] for source in sources]
        places = [f"{place['fileName']} {place['line']}" for place in asserts if place["fileName"]]
    except (ValueError, LookupError, TypeError):
        places = []
    detail = ", ".join(["from the dump of its last crash", *places])
    return _search([detail]) or ("firmware_crash", detail)


def _search(lines: list[str]) -> Diagnosis | None:
    for name, pattern in _FATAL.items():
        for line in lines:
            if re.search(pattern, line):
                return name, line
    return None
