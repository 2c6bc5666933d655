"""The camera in a child process: deadlines, restarts and stepping down."""
