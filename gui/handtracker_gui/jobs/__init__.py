"""The question of a first run, and the pages of the two simple jobs."""
