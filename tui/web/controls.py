"""The routes that only the driver's link has."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_origin

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from agent.conversation import trace
from agent.support.files import InputError
from agent.support.text import encodable
from agent.support.threads import in_thread
from tui.session import forks
from tui.session.controller import NotNow
from tui.web.driver import Driver
from tui.web.export import as_html
from tui.web.markup import shown
from tui.web.server import json_of

LARGEST_REQUEST = 2**20  # bytes: room for the longest task in any script
Command = Callable[..., object]


def controls(driver: Driver, theme: str) -> list[Route]:
    async def on_screen(request: Request) -> Response:
        branch = trace.Trace("", list(driver.controller.branch.events))
        return HTMLResponse(await in_thread(as_html, branch, theme))

    controller = driver.controller
    own: list[Command] = [driver.options, driver.conversations, driver.reopen, driver.choose]
    own += [driver.run, driver.suggest, driver.demo, driver.resume, driver.branch, driver.diff]
    own += [driver.auto, driver.reveal, driver.jobs, driver.stop_job, driver.editing, driver.fork]
    own += [driver.decide, driver.send_form, driver.decline_form]
    commands = {command.__name__: command for command in own}
    commands |= {"new": controller.new, "undo": partial(forks.undo, controller)}
    commands |= {"step": controller.breakpoints.set_stepping, "breakpoints": controller.break_at}
    commands |= {"stop": controller.cancel}
    return [Route("/trace", on_screen), *(_route(*named, driver) for named in commands.items())]


def tracing(traces: dict[str, Path], theme: str) -> Route:
    async def traced(request: Request) -> Response:
        if (path := traces.get(request.path_params["id"])) is None:
            raise HTTPException(404, "No run of this server has that trace.")
        try:
            return HTMLResponse(await in_thread(lambda: as_html(trace.read(path), theme)))
        except InputError as error:
            raise HTTPException(404, shown(str(error))) from None

    return Route("/trace/{id}", traced)


def _route(name: str, command: Command, driver: Driver) -> Route:
    """A function as a POST, whose JSON fields are the function's parameters."""
    wanted = {
        name: get_origin(p.annotation) or p.annotation
        for name, p in inspect.signature(command).parameters.items()
    }

    async def post(request: Request) -> Response:
        fields = await json_of(request, LARGEST_REQUEST)
        if not isinstance(fields, dict) or {k: type(v) for k, v in fields.items()} != wanted:
            names = ", ".join(wanted) or "none"
            raise HTTPException(400, f"Send a JSON object with just these fields: {names}.")
        try:
            given = {k: encodable(v) if isinstance(v, str) else v for k, v in fields.items()}
            if inspect.isawaitable(result := command(**given)):
                result = await result
            driver.show_state()
        except ValueError as error:  # also a tool's, about its arguments
            return PlainTextResponse(shown(str(error)), 409 if isinstance(error, NotNow) else 400)
        return Response(status_code=204) if result is None else JSONResponse(result)

    return Route(f"/{name}", post, methods=["POST"])
