"""Prints a command's errors, chooses its exit code, and asks yes-or-no questions."""

import argparse
import sys
from typing import NoReturn

from handtracker.errors import InputError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Exit with the message, but without the usage, whose many lines would bury it."""
        self.exit(BAD_INPUT, f"{self.prog}: {message}. See {self.prog} --help.\n")


def print_error(error: Exception) -> int:
    """Print the error, and return its exit code."""
    print(f"handtracker: {error}", file=sys.stderr)
    return BAD_INPUT if isinstance(error, InputError) else FAILED


def ask(question: str) -> bool:
    """Ask a yes-or-no question. Anything but a yes, even the end of the input, is a no."""
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False
