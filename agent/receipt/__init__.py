"""What stands behind an answer: changes, failures and sources, read from the events alone."""
