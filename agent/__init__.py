"""A ReAct agent: the model thinks, picks a tool, reads the observation, and repeats.

To learn how it works, read `loop.py`, `think.py`, `act.py` and `react/prompt.py`, in that order.
"""

from agent.agent import Agent
from agent.budget import Stop
from agent.conversation.ending import Result
from agent.defaults import default_guards
from agent.guards import Guard
from agent.pause import Decision, Pause
from agent.tool import Example, Tool, ToolError, ToolRegistry, tool

__version__ = "0.1.0"
__all__ = [
    "Agent",
    "Decision",
    "Example",
    "Guard",
    "Pause",
    "Result",
    "Stop",
    "Tool",
    "ToolError",
    "ToolRegistry",
    "default_guards",
    "tool",
]
