"""The course: ten exercises in which one file grows into a ReAct agent."""
