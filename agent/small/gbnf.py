"""The text protocol as a GBNF grammar, with which llama.cpp can write nothing else."""

import json
from collections.abc import Mapping
from typing import Any

from agent.react.writing import literal, parameters
from agent.tool import Tool

_VALUES = r"""
value ::= string | number | boolean | "null" | array | object
boolean ::= "true" | "false"
string ::= "\"" ([^"\\\n] | "\\" ["\\/bfnrtu])* "\""
number ::= "-"? [0-9]+ ("." [0-9]+)?
array ::= "[" (value (", " value)*)? "]"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
"""
_TYPES = ("string", "number", "boolean", "array", "object")  # JSON Schema's, with a rule each
Allowed = Mapping[str, list[Any]]  # for some parameters, the only values to choose from


def reply_grammar(tools: Mapping[Tool, Allowed], *, must_act: bool, runs_on: bool = False) -> str:
    """A thought, and then calls or the answer. A tool that lacks a required value is left out.

    With `runs_on` the reply cannot end at a call, so the model has to make up its result.
    """
    calls = [call for tool, allowed in tools.items() if (call := _call(tool, allowed))]
    answer = r'(thought "\n")? "Final Answer:" [^\x00]+'
    after = rf'"\nObservation:" [^\n]+ "\n" {answer}' if runs_on else r'("\n" action){0,3} "\n"?'
    replies = [rf'thought "\n" action {after}'] * bool(calls)
    replies += [answer] * (not (must_act and calls))
    rules = [rf'root ::= "\n"? ({" | ".join(replies)})', r'thought ::= "Thought: " [^\n]+ "\n"?']
    rules += [rf'action ::= "Action: " ({" | ".join(calls)})'] * bool(calls)
    return "\n".join(rules) + _VALUES


def _call(tool: Tool, allowed: Allowed) -> str | None:
    required: list[str] = []
    optional: list[str] = []
    for name, schema, needed in parameters(tool):
        if name in allowed and not allowed[name]:
            if needed:
                return None
            continue
        kind = "number" if schema.get("type") == "integer" else schema.get("type")
        value = str(kind) if kind in _TYPES else "value"
        choices = allowed.get(name) or schema.get("enum")
        if isinstance(choices, list) and choices:
            value = f"({' | '.join(_text(literal(choice)) for choice in choices)})"
            if kind == "array":
                value = f'"[" {value} (", " {value})* "]"'
        (required if needed else optional).append(f"{_text(f'{name}=')} {value}")
    arguments, extra = ' ", " '.join(required), f"({' | '.join(optional)})"
    if optional:
        more = f'(", " {extra})*'
        arguments = f"{arguments} {more}" if required else f"({extra} {more})?"
    return f'{_text(f"{tool.name}(")} {arguments} ")"'


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
