"""Real-time hand tracking and a safety-zone monitor for Luxonis OAK-D cameras."""

from handtracker import privacy

privacy.opt_out()
