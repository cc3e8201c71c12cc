"""Find, with no model, where each figure in an answer came from."""

from agent.figures.finding import find
from agent.figures.sources import source, unsupported

__all__ = ["find", "source", "unsupported"]
