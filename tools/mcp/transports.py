"""How messages reach a server. Importing this imports the SDK, which takes over a second."""

import asyncio
import contextlib
import logging
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any

import anyio
import httpx2
from mcp.client.oauth import OAuthError
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, get_default_environment, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from agent.support.threads import in_thread
from agent.tool import ToolError
from tools.mcp.config import ServerConfig
from tools.mcp.setup import Log, Setup
from tools.mcp.sign_in import SignIn, Waiting
from tools.process import Child, reading

LONGEST_MESSAGE = 32 * 2**20
GRACE = 0.7  # seconds to exit after its input ends, and again after SIGTERM
# Beside the SDK's own short list. Behind a proxy, npx and uvx cannot start without most of these.
_INHERITED = """LANG LC_ALL TZ TMPDIR HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE
SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS NODE_USE_ENV_PROXY PIP_CERT
GIT_SSL_CAINFO UV_NATIVE_TLS"""


def connect(
    config: ServerConfig, log: Log, setup: Setup, waiting: Waiting
) -> contextlib.AbstractAsyncContextManager[Any]:
    for name in ("mcp", "client"):  # without a handler, logging prints to the terminal
        if not (logger := logging.getLogger(name)).handlers:
            logger.addHandler(logging.NullHandler())
            logger.propagate = False
    if config.url:
        return _http(config, setup, waiting)
    return _sdk_stdio(config, log) if sys.platform == "win32" else _stdio(config, log)


@contextlib.asynccontextmanager
async def _http(config: ServerConfig, setup: Setup, waiting: Waiting) -> AsyncIterator[Any]:
    sign_in = None
    if "authorization" not in map(str.lower, config.headers):
        with contextlib.suppress(OAuthError, ValueError):  # OAuth is not for every URL
            sign_in = SignIn(config, setup, waiting)
    refused: list[int] = []

    async def note(response: httpx2.Response) -> None:
        ours = response.request.url == config.url or not sign_in  # and not a part of the sign-in
        if ours and (response.request.method == "POST" or config.sse):
            refused[:] = [response.status_code] * response.is_error

    client = await in_thread(
        httpx2.AsyncClient,
        headers=config.headers,
        auth=sign_in.auth if sign_in else None,
        timeout=httpx2.Timeout(10, read=None),
        trust_env=httpx2.URL(config.url).host not in ("localhost", "127.0.0.1", "::1"),
        event_hooks={"response": [note]},
    )
    try:
        if config.sse:
            async with sse_client(config.url, httpx_client_factory=lambda *_, **__: client) as pair:
                yield pair
        else:
            async with client, streamable_http_client(config.url, http_client=client) as pair:
                yield pair
    except Exception:
        if sign_in and sign_in.problem:
            raise ToolError(sign_in.problem) from None
        if not refused:
            raise
        fix = 'its "headers"' if refused[0] in (401, 403) else 'its "url"'
        raise ToolError(f"HTTP status {refused[0]}. Check {fix}") from None


@contextlib.asynccontextmanager
async def _stdio(config: ServerConfig, log: Log) -> AsyncIterator[Any]:
    """Our own transport. The SDK's hides the process, so we could not kill what that started."""
    incoming, read_stream = anyio.create_memory_object_stream[SessionMessage]()
    write_stream, outgoing = anyio.create_memory_object_stream[SessionMessage]()

    async def receive() -> None:
        while line := await _line(stdout):
            try:
                message = jsonrpc_message_adapter.validate_json(line.decode("utf-8-sig", "replace"))
            except ValueError:
                log.write(line)
                await asyncio.sleep(0)
            else:
                with contextlib.suppress(anyio.BrokenResourceError):
                    await incoming.send(SessionMessage(message))
        await asyncio.wait([exited, logger], timeout=GRACE)
        status = f" with status {exited.result()}" if exited.done() else ""
        said = f" ({log.last})" if log.last else ""
        raise ToolError(f"it exited{status}{said}. See {log.path}")

    async def send() -> None:
        async for item in outgoing:
            text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            if not stdin.is_closing():
                stdin.write(f"{text}\n".encode())

    with incoming, read_stream, write_stream, outgoing, _spawn(config) as child:
        process, loop = child.process, asyncio.get_running_loop()
        async with (
            reading(process.stdout, LONGEST_MESSAGE) as stdout,
            reading(process.stderr) as stderr,
        ):
            stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
            exited, logger = loop.create_task(child.wait()), loop.create_task(_record(stderr, log))
            try:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(receive)
                    tasks.start_soon(send)
                    yield read_stream, write_stream
                    tasks.cancel_scope.cancel()
            finally:
                stdin.close()
                try:
                    await asyncio.wait([exited], timeout=GRACE)
                    child.kill(gently=True)
                    await asyncio.wait([exited], timeout=GRACE)
                finally:
                    exited.cancel()
                    logger.cancel()


@contextlib.asynccontextmanager
async def _sdk_stdio(config: ServerConfig, log: Log) -> AsyncIterator[Any]:
    """For Windows, where the SDK finds `npx.cmd` and ends the server's children by a job object."""
    server = StdioServerParameters(
        command=config.command,
        args=list(config.args),
        env=_environment(config),
        cwd=config.cwd or None,
    )
    read_end, write_end = os.pipe()

    def record() -> None:
        with os.fdopen(read_end, "rb") as lines:
            while line := lines.readline(2**16):
                log.write(line)

    threading.Thread(target=record, daemon=True).start()
    async with contextlib.AsyncExitStack() as stack:
        errors = stack.enter_context(os.fdopen(write_end, "w"))
        with _starting(config):
            streams = await stack.enter_async_context(stdio_client(server, errors))
        yield streams


def _spawn(config: ServerConfig) -> Child:
    with _starting(config):
        return Child(
            [config.command, *config.args],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_environment(config),
            cwd=config.cwd or None,
        )


def _environment(config: ServerConfig) -> dict[str, str]:
    ours = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED.split()}
    return get_default_environment() | ours | config.env


@contextlib.contextmanager
def _starting(config: ServerConfig) -> Iterator[None]:
    if config.cwd and not os.path.isdir(config.cwd):
        raise ToolError(f'the folder {config.cwd} does not exist. Check its "cwd"')
    try:
        yield
    except FileNotFoundError:
        raise ToolError(f"{config.command} was not found. Install it, or give its path") from None
    except OSError as error:
        raise ToolError(f'{config.command}: {error.strerror}. Check its "command"') from None


async def _line(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readline()
    except ValueError:
        raise ToolError(
            f"it sent over {LONGEST_MESSAGE // 2**20} MB at once. Ask for less"
        ) from None


async def _record(stderr: asyncio.StreamReader, log: Log) -> None:
    """In whole lines where it can, so that a key is not split and so missed."""
    rest = b""
    while chunk := await stderr.read(2**16):
        data = rest + chunk
        end = data.rfind(b"\n") + 1 if len(rest) < 2**16 else len(data)
        log.write(data[:end])
        rest = data[end:]
        await asyncio.sleep(0.005)  # an endless talker waits, rather than taking the whole loop
    log.write(rest)
