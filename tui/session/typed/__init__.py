"""What a person types: a task with its mentions, or a command."""
