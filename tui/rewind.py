"""Go back in the app: fork at a card, move between branches, open, compare and save runs."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path

from agent import events as ev
from agent import trace
from agent.context import ReadMore
from agent.files import InputError
from agent.history import Run
from agent.threads import in_thread
from tools.tool_search import ToolSearch
from tui import compare, pauses, script, values
from tui.branch import edited
from tui.screens.compare import Compare
from tui.screens.dialog import Dialog, result_of
from tui.screens.inspector import Inspector
from tui.screens.view import View


async def inspect(screen: View, event: ev.Event) -> None:
    screen.app.push_screen(Inspector(screen.session.branch, event))


async def edit(screen: View, event: ev.Event) -> None:
    new: ev.Event | None
    if isinstance(event, ev.Action):
        args = await pauses.edit_arguments(screen, event)
        new = None if args is None else replace(event, args=args, edited=True)
    elif isinstance(event, ev.Thought | ev.Observation):
        hint = "The run forks here and goes on. The original stays."
        text = await screen.text(f"Edit the {event.type}", event.text, hint)
        new = edited(event, text) if text else None
    else:
        raise InputError("Select a thought, an action or an observation to edit.")
    if new:
        await screen.runner.stop()
        label = f"{event.type} {event.step} edited"
        await _fork(screen, screen.session.branch.changed(event, new), label, off_script=True)


async def rerun(screen: View, event: ev.Event) -> None:
    branch = screen.session.branch
    own = [branch.events[at] for at in branch.span(event)]
    actions = [e for e in own if isinstance(e, ev.Action) and e.id == getattr(event, "id", None)]
    if not actions:
        raise InputError("Select an action or its observation to run it again.")
    await screen.runner.stop()
    await screen.reload_tools()
    events, label = branch.changed(actions[-1], actions[-1]), f"action {actions[-1].step} again"
    await _fork(screen, events, label, off_script=branch.off_script)


async def fork_backend(screen: View, event: ev.Event) -> None:
    if choice := await screen.pick():
        await screen.runner.stop()
        session = screen.session
        session.use(choice)
        events = session.branch.before(event)
        await _fork(screen, events, "other backend", off_script=session.branch.off_script)


async def _fork(screen: View, events: list[ev.Event], label: str, *, off_script: bool) -> None:
    screen.session.fork(events, label, off_script=off_script)
    screen.show_branch()
    await screen.runner.start(screen.session.resume())


async def switch(screen: View, by: int) -> None:
    session = screen.session
    _need_branches(screen)
    await screen.runner.stop()
    session.switch(
        session.branches[(session.branches.index(session.branch) + by) % len(session.branches)]
    )
    screen.show_branch()
    screen.deck.note(session.branch.label, label="Branch")


async def compare_branches(screen: View) -> None:
    _need_branches(screen)
    branches = screen.session.branches
    at = max(1, branches.index(screen.session.branch))
    screen.app.push_screen(
        Compare(*(compare.side(b.events, b.label) for b in branches[at - 1 : at + 1]))
    )


def _need_branches(screen: View) -> None:
    if len(screen.session.branches) < 2:
        raise InputError("There is only one branch. Select a card and press e, r or b to fork.")


async def _read(screen: View, path: Path) -> trace.Trace:
    screen.busy("opening…")
    try:
        return await in_thread(trace.read, path)
    finally:
        screen.busy("")


async def open_trace(screen: View, path: Path) -> None:
    found = await _read(screen, path)
    await screen.runner.stop()
    screen.session.open(found)
    screen.show_branch()
    ways = "Type a follow-up, press ^g to go on, or tab to a card to inspect or fork it."
    screen.tell(" ".join(filter(None, (f"Trace {found.id}.", found.warning, ways))), label="Opened")


async def browse(screen: View) -> None:
    from tui.screens.traces import TracesScreen

    match await result_of(screen.app, TracesScreen()):
        case "open", path:
            await open_trace(screen, path)
        case "compare", path:
            found = await _read(screen, path)
            this = compare.side(screen.session.branch.events, "this run")
            screen.app.push_screen(Compare(compare.side(found.events, found.id), this))


async def save(screen: View) -> None:
    session = screen.session
    saved = script.from_run("", session.agent.history.run)
    if screen.runner.running or not saved.replies:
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
    if path := await result_of(screen.app, Dialog("Save as a replay", write, free)):
        flags = [f"--tools={file}" for file in session.settings.tools]
        flags += [f"--notes={session.settings.notes}"] if session.settings.notes else []
        rest = shlex.join([str(path), *flags])
        lines = [f"Play it: mini-agent demo {rest}", f"Test it: mini-agent test {rest}"]
        if sum(isinstance(entry, Run) for entry in session.agent.history.entries) > 1:
            lines.append("Only the last task is saved. It may fail without the earlier ones.")
        steps = session.agent.history.run.steps
        used = {action.tool for step in steps for action in step.actions.values()}
        at_hand = {ReadMore.name, ToolSearch.name, *(tool.name for tool in session.toolbox.all())}
        if lacking := used - at_hand:
            lines.append(f"It will also need these tools: {', '.join(sorted(lacking))}.")
        screen.tell("\n".join(lines), label="Saved")
