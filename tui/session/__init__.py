"""Runs a conversation, for the app, the page and `run` alike. Start at `controller.py`."""
