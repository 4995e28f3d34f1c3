"""The command line, which also starts the other doors."""
