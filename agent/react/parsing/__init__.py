"""Work out what a reply in text means. `parser.py` has the three stages, and the rest serves it."""

from agent.react.parsing.binding import read_arguments
from agent.react.parsing.parser import parse, parse_without_cut

__all__ = ["parse", "parse_without_cut", "read_arguments"]
