"""What the model is told when its reply cannot be used. Each text says what to send instead."""

import difflib

from agent.react.parsing.binding import find_tool
from agent.react.writing import signature, template
from agent.support.text import clip
from agent.tool import ToolRegistry

_ANSWER = 'write "Final Answer:" and then your answer'
NO_STEP = f'Your reply had no action. Write "Action:" and then a tool call, or {_ANSWER}.'
EMPTY_ANSWER = 'Your answer was empty. Write "Final Answer:" and then the answer itself.'
INVENTED = (
    "Only a tool gives an Observation, so yours was ignored. "
    f'Write "Action:" and then a tool call, or {_ANSWER}.'
)


def bad_call(name: str, problem: str, tools: ToolRegistry) -> str:
    if tool := find_tool(name, tools):
        return (
            f"No tool ran: {problem}. The tool is {signature(tool)}. "
            "If you lack a value for it, get that from another tool first. If not, send the call "
            f"again, with any text in quotes:\nAction: {template(tool)}"
        )
    offered = tools.known()
    if name:
        problem = f'there is no tool "{clip(name, 64)}"'
    if not offered:
        return f"No tool ran: {problem}. You have no tools, so {_ANSWER}."
    close = difflib.get_close_matches(name[:64], [tool.name for tool in tools], 1)
    example = template(tools[close[0]] if close else offered[0])
    names = ", ".join(tool.name for tool in offered[:40])
    return (
        f"No tool ran: {problem}. Call one of {names}, or {_ANSWER}. A call is:\nAction: {example}"
    )
