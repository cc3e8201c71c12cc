"""Parse a model's text reply into a thought, and tool calls or an answer.

Start with `parser.py`. It runs the three stages, and the other modules are its helpers.
"""
