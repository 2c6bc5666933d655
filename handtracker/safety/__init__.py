"""Everything that decides: config, zones, depth intrusion and the state machine."""
