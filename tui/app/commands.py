"""The commands that open a screen or wait for the person. The keymap says `do('undo')`."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from agent import events as ev
from agent.conversation import trace
from agent.conversation.history import Run
from agent.conversation.protocol import READ_MORE
from agent.support.files import InputError
from agent.support.threads import in_thread
from tools.tool_search import ToolSearch
from tui.app import outside, running
from tui.app.screens.dialog import Dialog, result_of
from tui.app.screens.inspector import Inspector
from tui.app.screens.lists import Guards, Jobs, Tools, Traces
from tui.app.screens.page import Compare, Page
from tui.app.screens.view import View
from tui.present import compare
from tui.present.cards import Card
from tui.session import forks
from tui.session.conversations import script, traces
from tui.session.conversations.conversation import Branch
from tui.session.pausing.questions import HOW
from tui.session.typed import commands as typed
from tui.settings import values

tools, guards, jobs = Tools.show, Guards.show, Jobs.show


async def change_backend(screen: View) -> None:
    controller = screen.controller
    if choice := await running.pick(screen):
        in_run = controller.running and not controller.conversation.demo
        await controller.stop()  # not one more request goes to the old backend
        controller.use(choice)
        screen.sync()
        if in_run and controller.can_go_on:
            running.follow(screen, controller.go_on(retry=True))
        else:
            controller.session.start_warming(choice)


async def _ask_instructions(screen: View, title: str) -> str | None:
    hint = "The model is told this before every task. It may be empty."
    return await screen.text(title, screen.controller.agent.instructions, hint)


async def instructions(screen: View) -> None:
    if (text := await _ask_instructions(screen, "Instructions")) is not None:
        screen.controller.instruct(text)
        screen.notify("They hold from the next request on.", timeout=3)


async def memory(screen: View) -> None:
    memory = screen.controller.toolbox.memory
    hint = f"Every conversation is told this. It is kept in {memory.file}."
    await result_of(screen.app, Dialog("Memory", memory.write, memory.read(), hint))


async def reveal(screen: View, name: str = "") -> None:
    if name := name or await screen.text("Reveal a secret", "", typed.how_to_reveal()) or "":
        screen.notify(typed.reveal(name), timeout=5)


async def undo(screen: View, path: str = "") -> None:
    await forks.undo(screen.controller, path, redo=False)


async def redo(screen: View, path: str = "") -> None:
    await forks.undo(screen.controller, path, redo=True)


async def diff(screen: View) -> None:
    diffs = await screen.controller.undo.diff(screen.controller.branch.events)
    cards = (Card("observation", "Diff", text, open=True, diff=True) for text in diffs)
    screen.app.push_screen(Page("What this conversation has changed", cards))


async def find(screen: View, words: str = "") -> None:
    screen.deck.action_search(words or await screen.text("Find"))


async def go_on(screen: View) -> None:
    running.follow(screen, screen.controller.go_on())


async def export(screen: View, name: str = "") -> None:
    from tui.web import export

    branch = screen.controller.branch
    if not branch.events:
        raise InputError("There is nothing to export yet.")
    shown = trace.Trace(branch.id or branch.parent or "conversation", list(branch.events))
    format = export.format_of(name)
    text = await in_thread(export.rendered, shown, format, screen.controller.settings)
    path = export.save(text, name, f"{shown.id}.{format}", 0o600)
    screen.tell(f"Wrote {path}. It holds your instructions and memory too.", label="Export")


async def learn(screen: View) -> None:
    """In a process of its own, as it has other tools. This conversation waits for its end."""
    command = [sys.executable, "-Pc", "from tui.cli import main; exit(main(['learn']))"]
    done = await outside.lend_terminal(screen.app, lambda: subprocess.run(command))
    if done.returncode:
        raise InputError("The course has ended early. `mini-agent learn` says why.")


async def by_hand(screen: View, command: str) -> None:
    if not command.strip():
        raise InputError("Write a command after the !, such as !git status.")
    running.follow(screen, screen.controller.by_hand(command.strip()), offer_more=False)


# Debugging: break, inspect, fork, and open, compare and save runs


async def breakpoints(screen: View) -> None:
    points = ", ".join(screen.controller.breakpoints.points)
    await result_of(screen.app, Dialog("Breakpoints", screen.controller.break_at, points, HOW))


async def inspect(screen: View) -> None:
    controller = screen.controller
    if picked := await result_of(screen.app, Inspector(controller, screen.chosen_event())):
        await controller.stop()
        await _fork(screen, forks.from_token(controller.branch, picked))


async def edit(screen: View) -> None:
    controller, old = screen.controller, _forkable(screen)
    if not isinstance(old, forks.Editable) or getattr(old, "resumed", False):
        raise InputError("Select a task, a thought, an action, an observation or a summary.")
    if new := await result_of(screen.app, Dialog(*forks.edit(controller, old))):
        running.follow(screen, await forks.run_edited(controller, old, new))


async def rerun(screen: View) -> None:
    branch, event = screen.controller.branch, _forkable(screen)
    own = [branch.events[at] for at in branch.span(event)]
    actions = [e for e in own if isinstance(e, ev.Action) and e.id == getattr(event, "id", None)]
    if not actions:
        raise InputError("Select an action or its observation to run it again.")
    await screen.controller.stop()
    await screen.reload_tools()
    last = actions[-1]
    await _fork(screen, branch.fork(f"action {last.step} again", branch.changed(last, last)))


async def fork_backend(screen: View) -> None:
    controller, event = screen.controller, _forkable(screen)
    if choice := await running.pick(screen):
        await controller.stop()
        controller.use(choice)
        branch = controller.branch
        await _fork(screen, branch.fork("other backend", branch.before(event)))


async def fork_instructions(screen: View) -> None:
    branch, event = screen.controller.branch, _forkable(screen)
    text = await _ask_instructions(screen, "Fork with these instructions")
    if text is not None:
        await screen.controller.stop()
        fork = branch.fork("other instructions", branch.before(event), instructions=text)
        await _fork(screen, fork)


def _forkable(screen: View) -> ev.Event:
    if screen.controller.conversation.program:
        raise InputError("This run is the program's own. Change its code, and run it again.")
    return screen.chosen_event()


async def _fork(screen: View, fork: Branch) -> None:
    running.follow(screen, await forks.run(screen.controller, fork))


async def switch(screen: View, by: int) -> None:
    controller, branches = screen.controller, _branches(screen)
    await controller.stop()
    branch = branches[(branches.index(controller.branch) + by) % len(branches)]
    await forks.switch(controller, branch)


async def compare_branches(screen: View) -> None:
    branches = _branches(screen)
    at = max(1, branches.index(screen.controller.branch))
    left, right = (compare.side(b.events, b.label) for b in branches[at - 1 : at + 1])
    screen.app.push_screen(Compare(left, right))


def _branches(screen: View) -> list[Branch]:
    if len(branches := screen.controller.conversation.branches) < 2:
        raise InputError("There is only one branch. Select a card and press e, r or b to fork.")
    return branches


async def _read(screen: View, path: Path) -> trace.Trace:
    screen.show_progress("opening…")
    try:
        return await in_thread(trace.read, path)
    finally:
        screen.show_progress("")


async def open_trace(screen: View, path: Path) -> None:
    found = await _read(screen, path)
    controller = screen.controller
    await controller.stop()
    controller.open(found)
    ways = "Type a follow-up, press ^g to go on, or tab to a card to inspect or fork it."
    screen.tell(" ".join(filter(None, (f"Trace {found.id}.", found.warning, ways))), label="Opened")
    if controller.undo.moves_to(events := found.events):  # a fork of it has the files
        rewound = await controller.undo.rewind(events, events, controller.frontend.confirm)
        screen.tell(rewound or "The files stay as they are.", label="Rewind")


async def browse(screen: View) -> None:
    match await Traces.show(screen):
        case "open", path:
            await open_trace(screen, path)
        case "compare", path:
            found = await _read(screen, path)
            this = compare.side(screen.controller.branch.events, "this run")
            screen.app.push_screen(Compare(compare.side(found.events, found.id), this))


async def save(screen: View) -> None:
    controller = screen.controller
    saved = script.from_run("", controller.history.run)
    if screen.controller.running or not saved.replies:
        raise InputError("There is no finished run to save.")
    stem = "-".join(re.findall(r"\w+", saved.task.lower())[:5])[:60] or "run"

    def write(text: str) -> Path:
        path = values.path(text)
        if os.path.lexists(path):
            raise InputError(f"{path} exists already. Choose another name.")
        script.save(saved, path)
        return path

    free = str(traces.free_path(Path("replays", f"{stem}.json")))
    if path := await result_of(screen.app, Dialog("Save as a replay", write, free)):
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
        screen.tell("\n".join(lines), label="Saved")
