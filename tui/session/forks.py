"""Go back: undo a step, change the branch, or fork a run and go on from there."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from agent import events as ev
from agent.backends import Request
from agent.backends.embedded import Embedded
from agent.backends.embedded.engine import Engine
from agent.guards.bound import starting_with
from agent.keys import redact
from agent.support.files import InputError
from tui.present.inspection import Requests
from tui.session.controller import Controller, NotNow
from tui.session.conversations.conversation import Branch
from tui.session.pausing.questions import Edit, edit_call
from tui.session.typed import tasks

Editable = ev.RunStart | ev.Thought | ev.Action | ev.Observation | ev.Summary


def edit(controller: Controller, old: Editable) -> Edit:
    """It reads as the event that is to take this one's place."""
    name = "task" if isinstance(old, ev.RunStart) else old.type
    if isinstance(old, ev.Action):
        controller.refresh_tools()
        if (tool := controller.agent.tools.get(old.tool)) is None:
            raise InputError(f"{old.tool} is not on offer now. Load it with --tools.")
        call, action = edit_call(tool, old.args), replace(old, edited=True)
        return call._replace(read=lambda text: replace(action, args=call.read(text)))

    def read(text: str) -> Editable:
        if not (text := redact(text.strip())):
            raise InputError(f"The {name} is empty. Write what the model should read.")
        if isinstance(old, ev.RunStart):
            controller.responder.check("Choose a model first.")
            return replace(old, task=text)
        if isinstance(old, ev.Observation):
            new = ev.Observation(old.step, old.id, text, True, edited=True)
            return replace(new, changed=old.changed, snapshot=old.snapshot)
        return replace(old, text=text, edited=True)

    text = old.task[: -old.attached or None] if isinstance(old, ev.RunStart) else old.text
    hint = "The run forks here and goes on. The original stays."
    return Edit(f"Edit the {name}", read, text, hint)


async def run_edited(controller: Controller, old: Editable, new: Editable) -> asyncio.Task[None]:
    await controller.stop()
    if not (branch := controller.branch).holds(old):
        raise NotNow("That card is no longer part of this conversation.")
    if isinstance(new, ev.RunStart):
        fork = branch.fork("task edited", branch.events[: branch.index(old)])
        return await run(controller, fork, new.task)
    label = f"{new.type} {new.step} edited"
    return await run(controller, branch.fork(label, branch.changed(old, new), off_script=True))


async def run(controller: Controller, fork: Branch, task: str = "") -> asyncio.Task[None]:
    """Add a branch to the conversation, and run on from its end, or give it a new task."""
    confirm = controller.frontend.confirm
    said = await controller.undo.rewind(fork.events, controller.branch.events, confirm)
    controller.switch(fork)
    if said:
        controller.frontend.tell(said, label="Rewind")
    if task:
        return controller.run(*await tasks.expanded(task, controller.toolbox))
    return controller.resume()


async def switch(controller: Controller, branch: Branch) -> None:
    """Show another branch, and give it the files."""
    controller.check_idle()
    moves = controller.undo.moves_to(branch.events)
    moved = await controller.undo.follow(moves, controller.frontend.confirm)
    controller.switch(branch)
    controller.frontend.tell(f"Now on: {branch.label}\n{moved}".strip(), label="Branch")


async def undo(controller: Controller, path: str, redo: bool) -> None:
    controller.check_idle()
    files, frontend = controller.undo, controller.frontend
    if redo:
        outcome = await files.redo(frontend.confirm, path, controller.branch.events)
    else:
        outcome = await files.undo(frontend.confirm, path)
    frontend.tell(str(outcome), problem=bool(outcome.left), label="Redo" if redo else "Undo")


class WhatIf(NamedTuple):
    reply: ev.Reply
    before: str  # the part of the reply that stays
    token: str  # what follows it instead; empty to end the reply there


def embedded_model(events: Sequence[ev.Event]) -> str | None:
    """The embedded model that has written the last reply among these events, if one has."""
    who = next((e for e in reversed(events) if isinstance(e, ev.RunStart | ev.Handover)), None)
    return who.model if who and who.backend == "embedded" else None


def from_token(branch: Branch, wanted: WhatIf) -> Branch:
    """A fork from a token that the embedded model did not choose."""
    if Requests(branch.events[: branch.index(wanted.reply)]).tools:
        raise InputError("A fork from a token needs text ReAct. Start with --protocol text.")
    picked = f"“{wanted.token.strip()}”" if wanted.token else "to end the reply"
    said = f"What if it had picked {picked}? The reply is held to that, and is free from there."
    return branch.fork(
        f"picked {picked}",
        [*branch.before(wanted.reply), ev.Notice(wanted.reply.step, said, "protocol")],
        off_script=True,
        grammar=starting_with(wanted.before + wanted.token, ends=not wanted.token),
    )


async def engine_at(controller: Controller, events: Sequence[ev.Event]) -> tuple[Engine, Request]:
    """The last request among these events, and the engine that has answered it."""
    model, choice = embedded_model(events), controller.responder.choice
    backend = await controller.session.backend(choice) if choice.backend == "embedded" else None
    if isinstance(backend, Embedded):
        found = await backend.engine_for(Requests(events).request())
        if model in (backend.model, choice.model):
            return found
    raise InputError(f"This step is by {model}. Choose that embedded model first, with ctrl+o.")
