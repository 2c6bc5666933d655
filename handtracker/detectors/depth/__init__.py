"""Finds whatever is in a zone, or hides it, by comparing depth with the taught scene."""
