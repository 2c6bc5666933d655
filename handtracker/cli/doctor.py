"""`handtracker doctor`: check this computer and its camera, and name the cure for each fault."""

import argparse
import itertools
import textwrap
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from handtracker.cli.checkup import Check, check_camera, check_computer
from handtracker.cli.options import add_camera_arguments, camera_settings, positive_number
from handtracker.errors import InputError

DEFAULT_REPORT = Path("handtracker-doctor.txt")
STATE_WIDTH, SUBJECT_WIDTH = 9, 14


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=positive_number, default=5, help="to measure each mode; default: 5")
    add(
        "-o",
        "--report",
        type=Path,
        metavar="FILE",
        help=f"write the findings there; default, if there is a camera: {DEFAULT_REPORT}",
    )
    add_camera_arguments(parser)


def run(args: argparse.Namespace) -> int:
    settings = replace(camera_settings(args), real_time=True)
    if args.report and (args.report.is_dir() or not args.report.parent.is_dir()):
        raise InputError(f"Cannot write the report to {args.report}: name a file in a folder.")
    findings = []
    for finding in itertools.chain(check_computer(settings), check_camera(settings, args.seconds)):
        print(_line(finding), flush=True)
        findings.append(finding)
    if args.report or any(finding.details for finding in findings):
        path = args.report or DEFAULT_REPORT
        path.write_text(_report(findings), encoding="utf-8")
        print(f"\nWrote {path}. It holds no pictures, and you can attach it to a bug report.")
    return int(any(finding.state == "FAILED" for finding in findings))


def _line(finding: Check) -> str:
    return f"{finding.state:{STATE_WIDTH}}{finding.subject:{SUBJECT_WIDTH}}{finding.text}"


def _report(findings: list[Check]) -> str:
    lines = [f"handtracker doctor, {datetime.now().astimezone():%Y-%m-%d %H:%M %z}", ""]
    for finding in findings:
        lines.append(_line(finding))
        lines += [textwrap.indent(x, " " * (STATE_WIDTH + SUBJECT_WIDTH)) for x in finding.details]
    return "\n".join(lines) + "\n"
