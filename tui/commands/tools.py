"""List the tools that a model is offered, or call one yourself."""

import json
from argparse import Namespace

from agent.act import call
from agent.calling.arguments import ArgumentError
from agent.events import Action
from agent.react.parsing.binding import read_arguments
from agent.react.writing import signature
from agent.support.files import InputError
from agent.support.text import clip
from tui.commands import console, say, show, usage
from tui.commands.usage import Flag, Usage
from tui.session.assembly.toolbox import Toolbox
from tui.session.undo.recording import Recording
from tui.settings import Settings, values

USAGE = Usage(
    "[call NAME ARGS...]",
    'mini-agent tools call calculator "12 * 34"',
    [
        Flag("--format NAME", "plain or jsonl", values.one_of("plain", "jsonl")),
        *usage.TOOLS,
    ],
)


async def main(args: Namespace, settings: Settings) -> int:
    if args.words and (args.words[0] != "call" or len(args.words) < 2):
        raise InputError("Use `mini-agent tools`, or `mini-agent tools call NAME ARGS`.")
    toolbox = Toolbox(settings, terminal=bool(args.words))
    async with console.started(toolbox):
        if args.words:
            return await _call(toolbox, args.words[1], " ".join(args.words[2:]))
        for tool in toolbox.offered():
            if args.format == "jsonl":
                fields = ("name", "description", "parameters", "source", "changes", "network")
                show(json.dumps({name: getattr(tool, name) for name in fields}))
            else:
                show(f"{signature(tool)}  [{tool.source}, {toolbox.approvals.access(tool)}]")
                show(f"    {clip(tool.description, 600)}")
        return 0


async def _call(toolbox: Toolbox, name: str, text: str) -> int:
    """The person who types the call has approved it."""
    tools = {tool.name: tool for tool in toolbox.offered()}
    if name not in tools:
        raise InputError(f"No tool {name!r} is on offer. `mini-agent tools` lists them.")
    tool = tools[name]
    if toolbox.approvals.rule(tool) == "deny":
        raise InputError(f"{name} is denied under [approval] in config.toml. Change the rule.")
    try:
        action = Action(1, "by_hand", name, read_arguments(tool, text))
    except ArgumentError as error:
        raise InputError(f"{str(error).rstrip('.')}. The tool is {signature(tool)}.") from None
    recording = Recording(toolbox)
    await recording.look(action, tool)
    if gap := toolbox.approvals.uncovered():
        say(gap)
    seen = await recording.around(action, tool, lambda: call(tool, action))
    if details := (seen.printed + seen.traceback).rstrip():
        say(details)
    show(seen.text)
    return 0 if seen.ok else 1
