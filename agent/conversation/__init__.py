"""A conversation: its history and its trace, and the state of the run that adds to it."""
