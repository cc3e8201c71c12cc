"""When a run waits for a person, and what they are asked."""
