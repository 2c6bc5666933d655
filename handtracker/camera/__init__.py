"""A source joined to the tracker that suits its mode, all in this process."""
