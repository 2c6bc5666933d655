"""Checks a computer and its camera, and names the cure for each fault."""

from handtracker.commissioning.doctor.checks import Check
from handtracker.commissioning.doctor.examination import Doctor

__all__ = ["Check", "Doctor"]
