"""A ReAct agent: the model thinks, picks a tool, reads the observation, and repeats."""

from agent.ending import Result
from agent.loop import Agent
from agent.pause import Decision, Pause
from agent.tool import Tool, ToolError, ToolRegistry, tool

__version__ = "0.1.0"
__all__ = ["Agent", "Decision", "Pause", "Result", "Tool", "ToolError", "ToolRegistry", "tool"]
