"""The sources of pictures (files, webcams and the OAK), and the watchdog that restarts them."""
