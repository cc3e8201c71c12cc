"""What the page can do to debug a run: step, break, and fork from an edited card."""

from agent import events as ev
from agent.support.files import InputError
from agent.support.text import encodable
from tools.host import Form
from tui.session import forks
from tui.session.controller import NotNow
from tui.session.undo.moving import Confirm
from tui.web.asking import read
from tui.web.driver import Driver
from tui.web.markup import diff_html, shown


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
        self._tell(await forks.switch(self._controller, branches[number], self._confirm))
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
        edit = forks.Edit(self._controller, event)
        return {
            "title": edit.title,
            "text": edit.text,
            "hint": shown(edit.signature),
            "offer": offer,
        }

    async def fork(self, card: str, text: str, rewind: bool) -> None:
        """With `rewind`, files and variables go back too, except a file that was edited since."""
        controller = self._controller
        edit = forks.Edit(controller, self._event(card))
        new = read(edit.read, encodable(text), edit.signature)
        await controller.stop()
        fork = forks.edited(controller.branch, self._event(card), new)  # another tab may have acted
        if not controller.conversation.demo:  # a demo spends no money unasked
            controller.use(self._driver.backends[self._driver.backend])
        said = await forks.rewind(
            controller, fork, take_back=_always(rewind), overwrite=_always(False)
        )
        run = controller.fork(fork)
        self._tell(said)
        await self._driver.until_begun(run)

    def _event(self, card: str) -> forks.Editable:
        event = self._driver.feed.view.editable.get(card)
        if event is None or not self._controller.branch.holds(event):
            raise NotNow("That card is no longer part of this conversation.")
        return event


def _always(answer: bool) -> Confirm:
    async def confirm(question: str, details: str) -> bool:
        return answer

    return confirm
