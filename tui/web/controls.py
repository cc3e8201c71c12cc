"""The routes that only the driver's link has."""

import inspect
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, get_origin

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from agent.conversation import trace
from agent.support.files import InputError
from agent.support.text import encodable
from agent.support.threads import in_thread
from tools.host import Form
from tui import demos
from tui.session import forks
from tui.session.controller import NotNow
from tui.session.undo.moving import Confirm
from tui.web.asking import read
from tui.web.driver import Driver
from tui.web.earlier import Entry
from tui.web.export import as_html
from tui.web.markup import diff_html, shown
from tui.web.server import respond

LARGEST_REQUEST = 2**20  # bytes: room for the longest task in any script
Command = Callable[..., Awaitable[object]]


class Debugger:
    """Step, break, undo, and fork from an edited card."""

    def __init__(self, driver: Driver) -> None:
        self._driver, self._controller, self._tell = driver, driver.controller, driver.tell

    async def step(self, on: bool) -> None:
        self._controller.breakpoints.set_stepping(on)
        self._driver.show_setup()

    async def breakpoints(self, points: str) -> None:
        self._controller.break_at(encodable(points))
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


def controls(driver: Driver, theme: str) -> list[Route]:
    async def options(request: Request) -> Response:
        await driver.find_backends()
        listed = [{"name": name, "title": title} for name, title in demos.titles().items()]
        backends = {"backends": list(driver.backends), "backend": driver.backend}
        return JSONResponse({**backends, "demos": listed})

    async def conversations() -> list[Entry]:
        return await driver.earlier.listed(driver.controller.conversation)

    asking, debugger = driver.asking, Debugger(driver)
    commands: list[Command] = [conversations, driver.reopen, driver.choose]
    commands += [driver.run, driver.demo, driver.resume, driver.new, driver.stop]
    commands += [driver.auto, driver.reveal, driver.jobs, driver.stop_job]
    commands += [asking.decide, asking.send_form, asking.decline_form]
    commands += [debugger.step, debugger.breakpoints, debugger.branch]
    commands += [debugger.editing, debugger.fork, debugger.undo, debugger.redo, debugger.diff]
    return [Route("/options", options), tracing(driver.traces, theme), *map(_command, commands)]


def tracing(traces: dict[str, Path], theme: str) -> Route:
    async def traced(request: Request) -> Response:
        if (path := traces.get(request.path_params["id"])) is None:
            raise HTTPException(404, "No run of this server has that trace.")
        try:
            return respond(await in_thread(lambda: as_html(trace.read(path), theme)))
        except InputError as error:
            raise HTTPException(404, shown(str(error))) from None

    return Route("/trace/{id}", traced)


def _command(command: Command) -> Route:
    """A function as a POST, whose JSON fields are the function's parameters."""
    wanted = {
        name: get_origin(p.annotation) or p.annotation
        for name, p in inspect.signature(command).parameters.items()
    }

    async def post(request: Request) -> Response:
        fields = await json_of(request)
        if not isinstance(fields, dict) or {k: type(v) for k, v in fields.items()} != wanted:
            names = ", ".join(wanted) or "none"
            raise HTTPException(400, f"Send a JSON object with just these fields: {names}.")
        try:
            result = await command(**fields)
        except InputError as error:
            return PlainTextResponse(shown(str(error)), 409 if isinstance(error, NotNow) else 400)
        return Response(status_code=204) if result is None else JSONResponse(result)

    return Route(f"/{command.__name__}", post, methods=["POST"])


async def json_of(request: Request, largest: int = LARGEST_REQUEST) -> Any:
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise HTTPException(415, "Send the request as application/json.")
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > largest:
            limit = f"That is over the limit of {largest // 2**20} MB."
            raise HTTPException(413, f"{limit} Put the text in a file.")
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
