"""Parse a model's text reply into a thought, and tool calls or an answer.

Start with `parser.py`. It runs the three stages, and the other modules are its helpers.
"""

from agent.react.parsing.binding import read_arguments
from agent.react.parsing.parser import parse, parse_without_cut

__all__ = ["parse", "parse_without_cut", "read_arguments"]
