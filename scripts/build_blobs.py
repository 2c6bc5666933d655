"""Rebuild blobs/. Takes the arguments of `handtracker models build`, such as --shaves 6."""

import sys

from handtracker.cli.main import main
from handtracker.inference.catalogue import BLOBS_DIR

if __name__ == "__main__":
    sys.exit(main(["models", "build", "--output", str(BLOBS_DIR), *sys.argv[1:]]))
