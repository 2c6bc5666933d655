"""Runs before a frozen program's own script, which a child process must never reach."""

from handtracker.processes.child import run_child_if_asked

run_child_if_asked()
