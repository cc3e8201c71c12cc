"""What the page can do to debug a run: step, break, and fork from an edited card."""

import json
from dataclasses import replace

from agent import Tool
from agent import events as ev
from agent.files import InputError
from agent.react import signature
from agent.text import encodable
from tools.host import Form
from tui.session.controller import NotNow
from tui.session.conversations.branch import edited
from tui.web.asking import arguments_of
from tui.web.driver import Driver
from tui.web.markup import diff_html, shown
from tui.web.view import Editable


class Debugger:
    def __init__(self, driver: Driver) -> None:
        self._driver, self._controller = driver, driver.controller

    async def step(self, on: bool) -> None:
        self._controller.breakpoints.set_stepping(on)
        self._driver.show_setup()

    async def breakpoints(self, points: str) -> None:
        self._controller.breakpoints.set_points(encodable(points))
        self._driver.show_setup()

    async def branch(self, number: int) -> None:
        branches = self._controller.conversation.branches
        if number not in range(len(branches)):
            raise InputError("There is no such branch. Choose one of the list.")
        self._controller.check_idle()
        moved = await self._controller.undo.follow(branches[number].events, self._confirm)
        self._controller.switch(branches[number])
        self._tell(moved)
        self._driver.show_state()

    async def undo(self, path: str) -> None:
        self._controller.check_idle()
        self._tell(str(await self._controller.undo.undo(self._confirm, path)))

    async def redo(self, path: str) -> None:
        controller = self._controller
        controller.check_idle()
        self._tell(str(await controller.undo.redo(self._confirm, path, controller.branch.events)))

    async def diff(self) -> list[str]:
        """As HTML, one file each."""
        diffs = await self._controller.undo.diff(self._controller.branch.events)
        return [diff_html(shown(text)) for text in diffs]

    async def _confirm(self, question: str, details: str) -> bool:
        agreed = await self._controller.toolbox.host.fill(Form(question, details)) is not None
        self._controller.check_idle()  # another tab may have started a run
        return agreed

    def _tell(self, text: str) -> None:
        if text:
            self._driver.feed.publish(ev.Notice(0, text, "warning"))

    async def editing(self, card: str) -> dict[str, str]:
        """What the page needs to edit a card."""
        event, branch = self._event(card), self._controller.branch
        plan = self._controller.undo.rewind_to(branch.changed(event, event), branch.events)
        offer = shown(f"{plan.offer} {plan.details}".strip())
        if isinstance(event, ev.Action):
            text, hint = json.dumps(event.args, ensure_ascii=False), signature(self._tool(event))
        else:
            text, hint = event.text, ""
        title = f"Edit the {event.type}"
        return {"title": title, "text": text, "hint": shown(hint), "offer": offer}

    async def fork(self, card: str, text: str, rewind: bool) -> None:
        """With `rewind`, files and variables go back too, except a file that was edited since."""
        controller, old, text = self._controller, self._event(card), encodable(text)
        if isinstance(old, ev.Action):
            new: ev.Event = replace(old, args=arguments_of(self._tool(old), text), edited=True)
        elif text.strip():
            new = edited(old, text)
        else:
            raise InputError(f"The {old.type} is empty. Write what the model should read.")
        await controller.stop()
        events = controller.branch.changed(self._event(card), new)  # another tab may have acted
        if not controller.conversation.demo:  # a demo spends no money unasked
            controller.use(self._driver.backends[self._driver.backend])
        plan = controller.undo.rewind_to(events, controller.branch.events)
        said = await controller.undo.rewind(plan if rewind else plan.declined(), _never)
        run = controller.fork(events, f"{old.type} {old.step} edited", off_script=True)
        self._tell(said)
        await self._driver.until_begun(run)

    def _event(self, card: str) -> Editable:
        event = self._driver.feed.view.editable.get(card)
        if event is None or not self._controller.branch.holds(event):
            raise NotNow("That card is no longer part of this conversation.")
        return event

    def _tool(self, action: ev.Action) -> Tool:
        if not self._controller.running:
            self._controller.refresh_tools()
        if tool := self._controller.agent.tools.get(action.tool):
            return tool
        raise InputError(f"{action.tool} is not on offer now. Load it with --tools.")


async def _never(question: str, details: str) -> bool:
    return False
