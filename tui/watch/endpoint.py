"""The loopback server that a watched program takes for OpenAI."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agent import keys
from agent.backends.base import Transient
from agent.backends.wire.http import obj
from agent.support.files import InputError
from tui.watch.apis import Chat, Exchange, Responses, ignored_in
from tui.web.chat_api import LARGEST_REQUEST, failure
from tui.web.controls import json_of
from tui.web.server import Address, Api, Server, new_token

WRONG_KEY = "Wrong API key. Under mini-agent, let the SDK take its key from OPENAI_API_KEY."
MODEL = {"id": "mini-agent", "object": "model", "created": 0, "owned_by": "mini-agent"}
UNKNOWN = "mini-agent passes on only /chat/completions and /responses."


@contextlib.asynccontextmanager
async def endpoint(take: Callable[[Exchange], None]) -> AsyncIterator[dict[str, str]]:
    """Serve for as long as the block lasts. It gets the environment for the program."""
    address, token = Address("127.0.0.1", "0"), new_token(32)
    keys.remember(token)
    routes = [_route(api, take) for api in (Chat(), Responses())]
    routes.append(Route("/models", JSONResponse({"object": "list", "data": [MODEL]})))
    routes.append(Route("/{rest:path}", failure(404, UNKNOWN)))
    server = Server(address, {}, Api(token, routes, failure(401, WRONG_KEY)))
    url = address.link("v1").removesuffix("/")
    direct = ",".join(filter(None, (os.environ.get("no_proxy"), os.environ.get("NO_PROXY"))))
    with address.socket:
        server.start()
        async with contextlib.aclosing(server):
            yield keys.child_environment() | {
                **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), url),
                **dict.fromkeys(("no_proxy", "NO_PROXY"), f"{direct},127.0.0.1".lstrip(",")),
                "OPENAI_API_KEY": token,
                "PYTHONUNBUFFERED": "1",
                "PYTHONIOENCODING": "utf-8",
            }


def _route(api: Chat | Responses, take: Callable[[Exchange], None]) -> Route:
    async def post(request: Request) -> Response:
        try:
            body = obj(await json_of(request, LARGEST_REQUEST))
            exchange = Exchange(api.read(body), ignored_in(body))
        except HTTPException as error:
            return failure(error.status_code, error.detail)
        except (InputError, ClientDisconnect) as error:
            return failure(400, str(error))
        take(exchange)
        if isinstance(said := await exchange.reply, Exception):
            response = failure(503 if isinstance(said, Transient) else 400, str(said))
            response.headers["x-should-retry"] = str(isinstance(said, Transient)).lower()
            return response
        if isinstance(written := api.write(body, exchange.request, said), str):
            return Response(written, media_type="text/event-stream")
        return JSONResponse(written)

    return Route(api.path, post, methods=["POST"])
