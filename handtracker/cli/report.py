"""`handtracker report`: write a period of the journal as one HTML page."""

import argparse
from datetime import datetime, time
from pathlib import Path

from handtracker.cli.events import moment
from handtracker.cli.options import add_config_arguments, config_path
from handtracker.config import load_config
from handtracker.errors import InputError
from handtracker.history.report import write_report, write_sign_off_page
from handtracker.history.sign_off import latest_record
from handtracker.language import LANGUAGES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, "the monitor's config")
    add = parser.add_argument
    add("--since", type=moment, default="7d", metavar="WHEN", help="2026-03-01, 8h or 7d (default)")
    add("--until", type=lambda text: moment(text, time.max), metavar="WHEN", help="default: now")
    add("--sign-off", action="store_true", help="the newest sign-off record instead, to print")
    add("--language", type=_language, choices=LANGUAGES, help="default: the window's, or English")
    add("-o", "--output", type=Path, metavar="FILE", help="default: NAME-report-DATE.html, here")


def run(args: argparse.Namespace) -> int:
    path = config_path(args)
    language = args.language or load_config(path).window.language or "en"
    day = args.until or datetime.now()
    kind = "sign-off" if args.sign_off else "report"
    target = args.output or Path(f"{args.config.stem}-{kind}-{day:%Y-%m-%d}.html")
    if target.suffix.lower() not in (".html", ".htm"):  # so no config or journal is overwritten
        raise InputError(f"The report is a web page: end the name {target} with .html.")
    if not args.sign_off:
        write_report(path, target, args.since, args.until, language)
    elif record := latest_record(path):
        write_sign_off_page(path, record, target, language)
    else:
        raise InputError(f"{path} has not been signed off: run handtracker prove.")
    print(f"Wrote {target}")
    return 0


def _language(text: str) -> str:
    """Return a language's code, also accepting a browser's spelling such as zh-tw."""
    return {code.lower(): code for code in LANGUAGES}.get(text.lower().replace("-", "_"), text)
