"""How messages reach a server. Importing this imports the SDK, which takes over a second."""

import asyncio
import contextlib
import logging
import os
import re
import sys
import threading
from collections.abc import AsyncIterator
from subprocess import PIPE
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, get_default_environment, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from agent.support.threads import in_thread
from agent.tool import ToolError
from tools.mcp.asking import Asking
from tools.mcp.config import ServerConfig
from tools.mcp.setup import Log, first_of
from tools.process import Child

PAUSE = 3.0  # seconds before listening again
LONGEST_MESSAGE = 32 * 2**20
GRACE = 0.7  # seconds to exit after its input ends, and again after SIGTERM
# Beside the SDK's own short list. Behind a proxy, npx and uvx cannot start without most of these.
_INHERITED = """LANG LC_ALL TZ TMPDIR HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE
SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS NODE_USE_ENV_PROXY PIP_CERT
GIT_SSL_CAINFO UV_NATIVE_TLS"""


@contextlib.asynccontextmanager
async def connected(
    asking: Asking, log: Log, middleware: Any
) -> AsyncIterator[tuple[Client, asyncio.Event]]:
    """The SDK's client, and an event that is set when one of the server's lists has changed."""
    for name in ("mcp", "client"):  # without a handler, logging prints to the terminal
        if not (logger := logging.getLogger(name)).handlers:
            logger.addHandler(logging.NullHandler())
            logger.propagate = False
    config, changed, errors = asking.config, asyncio.Event(), []

    async def notice(message: Any) -> None:
        if getattr(message, "method", "").endswith("/list_changed"):
            changed.set()

    # The older handshake goes first: a server that ignores the newer one costs ten seconds.
    # A URL that takes neither may be one for SSE.
    tries = [(config.sse, "legacy"), (config.sse, "auto")]
    tries += [(True, "legacy")] * bool(config.url and not config.sse)
    async with contextlib.AsyncExitStack() as stack:
        for sse, mode in tries:
            client = Client(
                _http(config, sse, asking) if config.url else _stdio(config, log),
                mode=mode,
                message_handler=notice,
                list_roots_callback=asking.roots,
                elicitation_callback=asking.elicit,
                sampling_callback=asking.sample,
                validate_tool_results=False,
                cache=None,
                middleware=[middleware],
            )
            try:
                await stack.enter_async_context(client)
                break
            except Exception as error:
                errors.append(error)
                refused = isinstance(first_of(error), MCPError)
                wrong_way = refused or re.search("status 40[045]", str(error))
                if len(errors) == len(tries) or not wrong_way:
                    raise errors[0] from None
        stack.callback(asyncio.create_task(_listen(client, changed)).cancel)
        yield client, changed


async def _listen(client: Any, changed: asyncio.Event) -> None:
    """Since the revision of 2026, a server reports a changed list only to those who ask."""
    lists = {f"{name}_list_changed": True for name in ("tools", "prompts", "resources")}
    with contextlib.suppress(ListenNotSupportedError, MCPError):
        while True:
            with contextlib.suppress(SubscriptionLost):
                async with client.listen(**lists) as events:
                    changed.set()  # for what happened while nobody listened
                    async for _ in events:
                        changed.set()
            await asyncio.sleep(PAUSE)


@contextlib.asynccontextmanager
async def _http(config: ServerConfig, sse: bool, asking: Asking) -> AsyncIterator[Any]:
    sign_in = asking.sign_in()
    refused: list[int] = []

    async def note(response: httpx2.Response) -> None:
        ours = response.request.url == config.url or not sign_in  # and not a part of the sign-in
        if ours and (response.request.method == "POST" or sse):
            refused[:] = [response.status_code] * response.is_error

    client = await in_thread(
        httpx2.AsyncClient,
        headers=config.headers,
        auth=sign_in,
        timeout=httpx2.Timeout(10, read=None),
        trust_env=httpx2.URL(config.url).host not in ("localhost", "127.0.0.1", "::1"),
        event_hooks={"response": [note]},
    )
    try:
        if sse:
            async with sse_client(config.url, httpx_client_factory=lambda *_, **__: client) as pair:
                yield pair
        else:
            async with client, streamable_http_client(config.url, http_client=client) as pair:
                yield pair
    except Exception:
        if asking.not_signed_in:
            raise ToolError(asking.not_signed_in) from None
        if not refused:
            raise
        fix = 'its "headers"' if refused[0] in (401, 403) else 'its "url"'
        raise ToolError(f"HTTP status {refused[0]}. Check {fix}") from None


@contextlib.asynccontextmanager
async def _stdio(config: ServerConfig, log: Log) -> AsyncIterator[Any]:
    if config.cwd and not os.path.isdir(config.cwd):
        raise ToolError(f'the folder {config.cwd} does not exist. Check its "cwd"')
    ours = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED.split()}
    command, env = config.command, get_default_environment() | ours | config.env
    server = StdioServerParameters(
        command=command, args=list(config.args), env=env, cwd=config.cwd or None
    )
    start = _on_windows if sys.platform == "win32" else _as_child
    async with contextlib.AsyncExitStack() as stack:
        try:
            streams = await stack.enter_async_context(start(server, log))
        except FileNotFoundError:
            raise ToolError(f"{command} was not found. Install it, or give its path") from None
        except OSError as error:
            raise ToolError(f'{command}: {error.strerror}. Check its "command"') from None
        yield streams


@contextlib.asynccontextmanager
async def _on_windows(server: StdioServerParameters, log: Log) -> AsyncIterator[Any]:
    """There the SDK finds `npx.cmd`, and ends the server's children by a job object."""
    read_end, write_end = os.pipe()
    threading.Thread(target=log.copy, args=[os.fdopen(read_end, "rb")], daemon=True).start()
    with os.fdopen(write_end, "w") as errors:
        async with stdio_client(server, errors) as streams:
            yield streams


@contextlib.asynccontextmanager
async def _as_child(server: StdioServerParameters, log: Log) -> AsyncIterator[Any]:
    """Our own transport. The SDK's hides the process, so we could not kill what that started."""
    command, loop = [server.command, *server.args], asyncio.get_running_loop()
    child = Child(command, stdin=PIPE, stderr=PIPE, env=server.env, cwd=server.cwd)
    incoming, read_stream = anyio.create_memory_object_stream[SessionMessage]()
    write_stream, outgoing = anyio.create_memory_object_stream[SessionMessage]()

    async def receive() -> None:
        while line := await in_thread(stdout.readline, LONGEST_MESSAGE + 1):
            if len(line) > LONGEST_MESSAGE:
                raise ToolError(f"it sent over {LONGEST_MESSAGE // 2**20} MB at once. Ask for less")
            try:
                message = jsonrpc_message_adapter.validate_json(line.decode("utf-8-sig", "replace"))
            except ValueError:
                log.write(line)
            else:
                with contextlib.suppress(anyio.BrokenResourceError):
                    await incoming.send(SessionMessage(message))
        await asyncio.wait([exited, logged], timeout=GRACE)
        status = f" with status {exited.result()}" if exited.done() else ""
        said = f" ({log.last})" if log.last else ""
        raise ToolError(f"it exited{status}{said}. See {log.path}")

    async def send() -> None:
        async for item in outgoing:
            text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            if not stdin.is_closing():
                stdin.write(f"{text}\n".encode())

    with child, incoming, read_stream, write_stream, outgoing:
        stdout: Any = child.process.stdout
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, child.process.stdin)
        exited = loop.create_task(child.wait())
        logged = loop.create_task(in_thread(log.copy, child.process.stderr))
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(receive)
                tasks.start_soon(send)
                yield read_stream, write_stream
                tasks.cancel_scope.cancel()
        finally:
            stdin.close()
            threading.Thread(target=stdout.close, daemon=True).start()  # it waits for a read to end
            try:
                await asyncio.wait([exited], timeout=GRACE)
                child.kill(gently=True)
                await asyncio.wait([exited], timeout=GRACE)
            finally:
                exited.cancel()
                logged.cancel()
