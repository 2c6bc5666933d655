"""`python -m handtracker` is the `handtracker` command."""

from handtracker.cli.main import main

raise SystemExit(main())
