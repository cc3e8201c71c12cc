"""The events in a browser: live for whoever drives, live for an audience, and as one file."""
