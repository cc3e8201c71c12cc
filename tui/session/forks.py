"""Go back to a step and run on from there: with an edit, once more, or with other settings.

A front end stops the run, makes a branch, offers to `rewind` to it, and calls `Controller.fork`.
"""

import json
from dataclasses import replace

from agent import Tool
from agent import events as ev
from agent.keys import redact
from agent.react import read_arguments, signature
from agent.support.files import InputError
from tui.session.controller import Controller
from tui.session.conversations.conversation import Branch
from tui.session.undo.moving import Confirm

Editable = ev.Thought | ev.Action | ev.Observation | ev.Summary


class Edit:
    """An event as text for a person to change."""

    def __init__(self, controller: Controller, event: Editable) -> None:
        self.event, self.title = event, f"Edit the {event.type}"
        if isinstance(event, ev.Action):
            self._tool = _tool_of(controller, event)
            self.text = json.dumps(event.args, ensure_ascii=False)
            self.signature = signature(self._tool)
        else:
            self.text, self.signature = event.text, ""

    def read(self, text: str) -> Editable:
        """The event with this text. Raises ValueError if the text will not do."""
        old = self.event
        if isinstance(old, ev.Action):
            return replace(old, args=read_arguments(self._tool, text), edited=True)
        if not (text := redact(text.strip())):
            raise InputError(f"The {old.type} is empty. Write what the model should read.")
        if isinstance(old, ev.Observation):
            new = ev.Observation(old.step, old.id, text, True, edited=True)
            return replace(new, changed=old.changed, snapshot=old.snapshot)
        return replace(old, text=text, edited=True)


def _tool_of(controller: Controller, action: ev.Action) -> Tool:
    controller.refresh_tools()
    if tool := controller.agent.tools.get(action.tool):
        return tool
    raise InputError(f"{action.tool} is not on offer now. Load it with --tools.")


def edited(branch: Branch, old: Editable, new: Editable) -> Branch:
    return branch.fork(f"{old.type} {old.step} edited", branch.changed(old, new), off_script=True)


async def rewind(
    controller: Controller, branch: Branch, *, take_back: Confirm, overwrite: Confirm
) -> str:
    """Offer to take the files back to a branch, and say what became of them.

    `overwrite` is asked about a file that the person has edited since.
    """
    plan = controller.undo.rewind_to(branch.events, controller.branch.events)
    if plan.offer and not await take_back(plan.offer, plan.details):
        plan = plan.declined()
    return await controller.undo.rewind(plan, overwrite)


async def switch(controller: Controller, branch: Branch, overwrite: Confirm) -> str:
    """Show another branch, and give it the files. Says what became of them."""
    controller.check_idle()
    moved = await controller.undo.follow(branch.events, overwrite)
    controller.switch(branch)
    return moved
