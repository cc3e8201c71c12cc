"""Helpers that know nothing of agents: for text, files and threads."""
