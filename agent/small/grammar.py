"""Have the embedded engine write only a well-formed reply."""

import json

from agent.conversation.state import State
from agent.react.writing import literal, parameters, plain
from agent.small.base import SmallGuard, pressable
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


class Grammar(SmallGuard):
    name = "grammar"

    def before_request(self, state: State) -> None:
        limits = state.model.limits
        if not state.model.info.grammar:
            return
        offered = pressable(state) if limits.must_act else state.tools.known()
        usable = [tool for tool in offered if tool not in limits.left_out]
        if state.steps and state.step == state.history.run.max_iterations:
            usable = []  # only the answer is left
        # An observation may tell the model of a parameter, as in "read on with line=200".
        told = "".join(seen.text for step in state.steps[-1:] for _, seen in step.results())
        usable = [plain(t, [name for name in t.advanced if f"{name}=" in told]) for t in usable]
        # A chat model also stops by itself, as its turn ends. `--without stop` lifts that too.
        runs_on = "stop" in state.without
        limits.grammar = reply_grammar(usable, must_act=limits.must_act, runs_on=runs_on)


def reply_grammar(tools: list[Tool], *, must_act: bool, runs_on: bool = False) -> str:
    """A thought, and then calls or the answer.

    With `runs_on` the reply cannot end at a call, so the model has to make up its result.
    """
    calls = [_call(tool) for tool in tools]
    answer = r'(thought "\n")? "Final Answer:" [^\x00]+'
    after = rf'"\nObservation:" [^\n]+ "\n" {answer}' if runs_on else r'("\n" action){0,3} "\n"?'
    replies = [rf'thought "\n" action {after}'] * bool(calls)
    replies += [answer] * (not (must_act and calls))
    rules = [rf'root ::= "\n"? ({" | ".join(replies)})', r'thought ::= "Thought: " [^\n]+ "\n"?']
    rules += [rf'action ::= "Action: " ({" | ".join(calls)})'] * bool(calls)
    return "\n".join(rules) + _VALUES


def _call(tool: Tool) -> str:
    required: list[str] = []
    optional: list[str] = []
    for name, schema, needed in parameters(tool):
        kind = "number" if schema.get("type") == "integer" else schema.get("type")
        value = str(kind) if kind in _TYPES else "value"
        choices = schema.get("enum")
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
