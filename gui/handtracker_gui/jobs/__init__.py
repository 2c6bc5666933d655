"""The first run's choice of job, and the pages of the two simple jobs."""
