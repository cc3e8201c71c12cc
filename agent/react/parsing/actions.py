"""Read the tool calls that follow an `Action:` marker.

Some models write calls in the JSON or XML of their native tool calling. Those are read too.
"""

import re
from typing import Any

from agent.react.parsing.binding import find_tool, fold, properties
from agent.react.parsing.calls import Written, check_tail, closing_bracket, read_call, read_name
from agent.react.parsing.markers import markers
from agent.react.parsing.values import Bare, Unreadable, read_value, skip
from agent.tool import ToolRegistry

Calls = tuple[list[Written], int]  # the calls, and the position in the text where they end

_NO_ACTION = ("", "no", "none", "na", "null", "noaction", "nothing")
_NAMES = ("action", "name", "tool", "tool_name", "function")
_ARGUMENTS = ("action_input", "arguments", "parameters", "args", "input", "tool_input", "params")
_JOINER = re.compile(r"[`,; \t]*+(?:and |\r?\n)?(?=[\w-]++\()")  # between two calls


def finishes(name: str, tools: ToolRegistry) -> bool:
    """Whether a call of this name gives the final answer, like the ReAct paper's `Finish[...]`."""
    ending = fold(name) in ("finish", "finalanswer", "answer")
    return ending and (name == "Final Answer" or not find_tool(name, tools))


def known(name: str, tools: ToolRegistry) -> bool:
    return find_tool(name, tools) is not None or finishes(name, tools)


def read_action(text: str, at: int, tools: ToolRegistry) -> Calls:
    """Read the calls after a marker that ends at `at`. "Action: None" gives no calls."""
    name, after = read_name(text, at)
    if known(name, tools):
        return _read_named(text, name, after, tools)
    start = skip(text, at)
    if text.startswith(("<function=", "<invoke "), start):
        return _read_xml(text, start)
    if blob := re.compile(r"(?:`{1,3}\w*+)?\s*+(?=(?:\[\s*+)?\{)").match(text, start):
        value, end = read_value(text, blob.end())
        if calls := _calls_in(value, None):
            return calls, end
    elif _is_no_action(text, name, after) or _marker_follows(text, at):
        return [], at
    raise Unreadable("the action is not a call of a tool", name=name)


def _is_no_action(text: str, name: str, after: int) -> bool:
    """Whether the model means "no action", as in `None` or `None (I know it)`.

    `nothing("a")` does not count: it calls a tool that does not exist.
    """
    called = name and re.match(r"\S\([^)]", text[after - 1 : after + 2])
    return fold(name.partition(" ")[0]) in _NO_ACTION and not called


def _marker_follows(text: str, at: int) -> bool:
    marker = next(markers(text, at), None)
    return marker is not None and marker.start <= skip(text, at)


def _read_named(text: str, name: str, at: int, tools: ToolRegistry) -> Calls:
    calls = []
    try:
        while True:
            tool = find_tool(name, tools)
            if not tool and text.startswith("[", at):
                end = closing_bracket(text, at)
                return [Written(name, whole=text[at + 1 : end].strip())], end + 1
            call, end = read_call(text, name, at, properties(tool) if tool else ("answer",))
            calls.append(call)
            if not text.startswith(("(", "（"), at):
                return calls, end
            joiner = _JOINER.match(text, end)
            following, at = read_name(text, joiner.end()) if joiner else ("", end)
            if following not in tools:
                check_tail(text, end)
                return calls, end
            name = following
    except Unreadable as error:
        error.name = name
        raise


def read_blob(text: str, at: int, tools: ToolRegistry) -> Calls | None:
    """Read JSON that has no marker before it, and so may or may not be a call.

    Plain data gives an empty list of calls. Text that is not JSON gives None.
    """
    try:
        value, end = read_value(text, at)
    except Unreadable as error:
        head = text[at : at + 200]
        name = re.search(r"""["'](?:name|tool|action)["']: *["']([\w .-]+)["']""", head)
        if name and (known(name[1], tools) or '"arguments"' in head):
            error.name = name[1]
            raise
        return None
    return _calls_in(value, tools), end


def _calls_in(value: Any, tools: ToolRegistry | None) -> list[Written]:
    """Find the calls in a JSON value, such as `{"name": "add", "arguments": {"a": 1}}`.

    `tools` helps to tell a call from plain data. It is None if a marker has announced a call.
    """
    if isinstance(value, list):
        calls = [_calls_in(item, tools) for item in value]
        return [call for found in calls for call in found] if all(calls) else []
    if not isinstance(value, dict):
        return []
    for wrapper in ("tool_calls", "tool_call", "function_call", "function", "action"):
        if isinstance(value.get(wrapper), dict | list):
            return _calls_in(value[wrapper], tools)
    fields = {key.lower().replace(" ", "_"): item for key, item in value.items()}
    name = next((fields[key] for key in _NAMES if isinstance(fields.get(key), str)), None)
    key = next((key for key in _ARGUMENTS if key in fields), None)
    if name is None or "description" in fields:  # data, or a tool's definition
        return []
    real = tools is None or known(name, tools)
    if key is None:
        return [Written(name)] if real and len(fields) == 1 else []
    if not real and key not in _ARGUMENTS[:3]:
        return []
    arguments = fields[key]
    if key == "arguments" and isinstance(arguments, str) and arguments.startswith("{"):
        arguments = read_value(arguments, 0)[0]
    return [Written(name, [] if arguments == "" else [arguments])]


def _read_xml(text: str, at: int) -> Calls:
    """Read a call written as `<function=NAME><parameter=KEY>VALUE</parameter></function>`."""
    if not (opener := re.compile(r'<(function|invoke)(?:=| name=)"?([\w.-]++)"?>').match(text, at)):
        raise Unreadable("the call is incomplete")
    call, at = Written(opener[2]), skip(text, opener.end())
    if text.startswith("{", at):
        value, at = read_value(text, at)
        return [Written(call.name, [value])], at
    while key := re.compile(r'<parameter(?:=| name=)"?([\w.-]++)"?>').match(text, at):
        if (end := text.find("</parameter>", key.end())) < 0:
            raise Unreadable("a parameter is not closed", name=call.name, unfinished=True)
        call.named[key[1]] = Bare(text[key.end() : end].removeprefix("\n").removesuffix("\n"))
        at = skip(text, end + len("</parameter>"))
    if not text.startswith(closer := f"</{opener[1]}>", at):
        raise Unreadable(f"the closing {closer} is missing", name=call.name)
    return [call], at + len(closer)
