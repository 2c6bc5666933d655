"""Where pictures come from: files, webcams and the OAK, and the watchdog that keeps them coming."""
