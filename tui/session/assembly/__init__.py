"""From the settings to an Agent: its backends, its tools, and what it is told."""
