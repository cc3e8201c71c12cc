"""Go back in the app: fork at a card, move between branches, open, compare and save runs."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path

from agent import events as ev
from agent import trace
from agent.files import InputError
from agent.history import Run
from agent.protocol import READ_MORE
from agent.threads import in_thread
from tools.tool_search import ToolSearch
from tui.app import everyday, pauses
from tui.app.runner import Runner
from tui.app.screens.compare import Compare
from tui.app.screens.dialog import Dialog, result_of
from tui.app.screens.inspector import Inspector
from tui.present import compare
from tui.session import what_if
from tui.session.conversations import script
from tui.session.conversations.branch import edited
from tui.settings import values


async def inspect(runner: Runner, event: ev.Event) -> None:
    controller = runner.controller
    if fork := await result_of(runner.screen.app, Inspector(controller, event)):
        await controller.stop()
        rewound = await everyday.offer_rewind(runner, controller.branch.before(fork.reply))
        runner.follow(what_if.fork(controller, fork))
        if rewound:
            runner.screen.tell(rewound, label="Rewind")


async def edit(runner: Runner, event: ev.Event) -> None:
    runner.controller.check_ours()
    new: ev.Event | None
    if isinstance(event, ev.Action):
        args = await pauses.edit_arguments(runner.screen, event)
        new = None if args is None else replace(event, args=args, edited=True)
    elif isinstance(event, ev.Thought | ev.Summary | ev.Observation):
        hint = "The run forks here and goes on. The original stays."
        text = await runner.screen.text(f"Edit the {event.type}", event.text, hint)
        new = edited(event, text) if text else None
    else:
        raise InputError("Select a thought, an action, an observation or a summary to edit.")
    if new:
        await runner.controller.stop()
        label = f"{event.type} {event.step} edited"
        await _fork(runner, runner.controller.branch.changed(event, new), label, off_script=True)


async def rerun(runner: Runner, event: ev.Event) -> None:
    runner.controller.check_ours()
    branch = runner.controller.branch
    own = [branch.events[at] for at in branch.span(event)]
    actions = [e for e in own if isinstance(e, ev.Action) and e.id == getattr(event, "id", None)]
    if not actions:
        raise InputError("Select an action or its observation to run it again.")
    await runner.controller.stop()
    await runner.screen.reload_tools()
    events, label = branch.changed(actions[-1], actions[-1]), f"action {actions[-1].step} again"
    await _fork(runner, events, label, off_script=branch.off_script)


async def fork_backend(runner: Runner, event: ev.Event) -> None:
    runner.controller.check_ours()
    if choice := await runner.pick():
        await runner.controller.stop()
        controller = runner.controller
        controller.use(choice)
        events = controller.branch.before(event)
        await _fork(runner, events, "other backend", off_script=controller.branch.off_script)


async def fork_instructions(runner: Runner, event: ev.Event) -> None:
    runner.controller.check_ours()
    text = await everyday.ask_instructions(runner, "Fork with these instructions")
    if text is not None:
        await runner.controller.stop()
        branch = runner.controller.branch
        events, label = branch.before(event), "other instructions"
        await _fork(runner, events, label, off_script=branch.off_script, instructions=text)


async def _fork(
    runner: Runner,
    events: list[ev.Event],
    label: str,
    *,
    off_script: bool,
    instructions: str | None = None,
) -> None:
    rewound = await everyday.offer_rewind(runner, events)
    fork = runner.controller.fork(events, label, off_script=off_script, instructions=instructions)
    runner.follow(fork)
    if rewound:
        runner.screen.tell(rewound, label="Rewind")


async def switch(runner: Runner, by: int) -> None:
    controller, branches = runner.controller, runner.controller.conversation.branches
    _need_branches(runner)
    await controller.stop()
    branch = branches[(branches.index(controller.branch) + by) % len(branches)]
    moved = await controller.undo.follow(branch.events, everyday.confirm(runner))
    controller.switch(branch)
    runner.screen.deck.note(f"{branch.label}\n{moved}".strip(), label="Branch")


async def compare_branches(runner: Runner) -> None:
    _need_branches(runner)
    branches = runner.controller.conversation.branches
    at = max(1, branches.index(runner.controller.branch))
    runner.screen.app.push_screen(
        Compare(*(compare.side(b.events, b.label) for b in branches[at - 1 : at + 1]))
    )


def _need_branches(runner: Runner) -> None:
    if len(runner.controller.conversation.branches) < 2:
        raise InputError("There is only one branch. Select a card and press e, r or b to fork.")


async def _read(runner: Runner, path: Path) -> trace.Trace:
    runner.screen.busy("opening…")
    try:
        return await in_thread(trace.read, path)
    finally:
        runner.screen.busy("")


async def open_trace(runner: Runner, path: Path) -> None:
    found = await _read(runner, path)
    await runner.controller.stop()
    runner.controller.open(found)
    ways = "Type a follow-up, press ^g to go on, or tab to a card to inspect or fork it."
    runner.screen.tell(
        " ".join(filter(None, (f"Trace {found.id}.", found.warning, ways))), label="Opened"
    )
    if runner.controller.undo.rewind_to(found.events, []).moves:  # a fork of it has the files
        rewound = await everyday.offer_rewind(runner, runner.controller.branch.events)
        runner.screen.tell(rewound or "The files stay as they are.", label="Rewind")


async def browse(runner: Runner) -> None:
    from tui.app.screens.traces import TracesScreen

    match await result_of(runner.screen.app, TracesScreen()):
        case "open", path:
            await open_trace(runner, path)
        case "compare", path:
            found = await _read(runner, path)
            this = compare.side(runner.controller.branch.events, "this run")
            runner.screen.app.push_screen(Compare(compare.side(found.events, found.id), this))


async def save(runner: Runner) -> None:
    controller = runner.controller
    saved = script.from_run("", controller.history.run)
    if runner.controller.running or not saved.replies:
        raise InputError("There is no finished run to save.")
    stem = "-".join(re.findall(r"\w+", saved.task.lower())[:5])[:60] or "run"
    names = (Path("replays", f"{stem}{f'-{n}' * (n > 1)}.json") for n in range(1, 10**6))

    def write(text: str) -> Path:
        path = values.path(text)
        if os.path.lexists(path):
            raise InputError(f"{path} exists already. Choose another name.")
        script.save(saved, path)
        return path

    free = str(next(path for path in names if not os.path.lexists(path)))
    if path := await result_of(runner.screen.app, Dialog("Save as a replay", write, free)):
        flags = [f"--tools={file}" for file in controller.settings.tools]
        flags += [f"--notes={controller.settings.notes}"] if controller.settings.notes else []
        rest = shlex.join([str(path), *flags])
        lines = [f"Play it: mini-agent demo {rest}", f"Test it: mini-agent test {rest}"]
        if sum(isinstance(entry, Run) for entry in controller.history.entries) > 1:
            lines.append("Only the last task is saved. It may fail without the earlier ones.")
        steps = controller.history.run.steps
        used = {action.tool for step in steps for action in step.actions.values()}
        at_hand = {READ_MORE, ToolSearch.name, *(tool.name for tool in controller.toolbox.all())}
        if lacking := used - at_hand:
            lines.append(f"It will also need these tools: {', '.join(sorted(lacking))}.")
        runner.screen.tell("\n".join(lines), label="Saved")
