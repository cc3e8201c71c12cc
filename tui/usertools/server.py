"""The worker process: it loads the user's tools, and runs them when asked.

Each message is one line of JSON. They travel on private copies of stdin and stdout, so that nothing
which a tool or its child prints can get among them.
"""

import asyncio
import contextlib
import contextvars
import dataclasses
import faulthandler
import functools
import inspect
import json
import os
import signal
import sys
import sysconfig
import tempfile
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NoReturn, TextIO

from agent import Example, Tool, ToolError
from agent.act import call
from agent.calling.context import CALL, LATEST, CallContext
from agent.events import Action
from agent.support.files import InputError
from tui.imports import prefer_users_tools
from tui.usertools import loading

Message = dict[str, Any]
MOST_OUTPUT = 2**20  # bytes kept of what a call's child processes print
MOST_WRITES = 10_000  # kept of what a call itself prints
ATTRIBUTES = "name description changes network polled timeout source advice cue parameters"


class Server:
    def __init__(self, terminal: int | None) -> None:
        self._requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "w", encoding="ascii")
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (kept until exit)
        os.dup2(os.open(os.devnull, os.O_RDONLY) if terminal is None else terminal, 0)
        sys.breakpointhook = functools.partial(_debug, None if terminal is None else os.dup(2))
        os.dup2(self._output.fileno(), 1)
        os.dup2(self._output.fileno(), 2)
        sys.stdout, sys.stderr = _Catcher(sys.stdout), _Catcher(sys.stderr)
        sys.dont_write_bytecode = True  # or a module saved twice in one second loads from its cache
        if sys.platform != "win32":  # this works even while a tool holds Python's lock
            faulthandler.register(signal.SIGUSR1, self._replies)
        self._tools: dict[str, Tool] = {}
        self._running: dict[int, asyncio.Task[None]] = {}
        self._loop = asyncio.new_event_loop()
        self._writing, self._turn = threading.Lock(), asyncio.Lock()
        self._work: Callable[[], Any]  # for the main thread, once the loop has paused

    def serve(self) -> None:
        self._load(json.loads(self._requests.readline()))  # first, as a file may call asyncio.run
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            self._loop.run_forever()
            self._outcome = Future[Any]()
            try:
                self._outcome.set_result(self._work())
            except BaseException as error:
                self._outcome.set_exception(error)

    async def _in_main_thread(self, function: Callable[..., Any], /, *args: Any) -> Any:
        """The event loop pauses meanwhile, since a sync tool may run a loop of its own."""
        async with self._turn:
            self._work = functools.partial(contextvars.copy_context().run, function, *args)
            self._loop.stop()
            await asyncio.sleep(0)
            return self._outcome.result()

    def _listen(self) -> NoReturn:
        for line in self._requests:
            self._loop.call_soon_threadsafe(self._take, json.loads(line))
        os._exit(0)

    def _take(self, request: Message) -> None:
        if request["do"] == "cancel":
            if task := self._running.get(request["call"]):
                task.cancel()
        else:
            self._running[request["id"]] = self._loop.create_task(self._answer(request))

    def _load(self, request: Message) -> None:
        problems: list[str] = []
        try:
            prefer_users_tools([Path(path).resolve() for path in request["paths"]])
            owners: dict[str, str] = {}
            for path in dict.fromkeys(request["paths"]):
                for tool in loading.load(Path(path), problems):
                    if (other := owners.setdefault(tool.name, path)) != path:
                        both = f"{path} and {other} both have a tool {tool.name!r}."
                        raise InputError(f"{both} Rename one.")
                    self._tools[tool.name] = tool
        except InputError as error:
            self._reply(request, fault=str(error))
            return
        described = list(map(_describe, self._tools.values()))
        for tool in self._tools.values():
            tool.timeout = None  # the other end keeps the time, as it can end this process
            if "sqlite3" in sys.modules:  # a connection works only in the thread that opened it
                tool.in_thread = self._in_main_thread
        about = {"modules": _own_modules(), "problems": problems, "printed": self._printed()}
        self._reply(request, tools=described, **about)

    async def _answer(self, request: Message) -> None:
        try:
            self._reply(request, **await self._result(request))
        except asyncio.CancelledError as error:
            # A thread cannot be stopped. With no reply, the other end ends this process.
            if inspect.iscoroutinefunction(self._tools[request["tool"]].run):
                frames = traceback.extract_tb((error.__context__ or error).__traceback__)
                self._reply(request, error="cancelled", stack=[frame[:3] for frame in frames])
        except Exception as error:
            self._reply(request, error=f"{type(error).__name__}: {error}")
        finally:
            del self._running[request["id"]]

    async def _result(self, request: Message) -> Message:
        if request["do"] == "close":
            for tool in self._tools.values():
                await tool.aclose()
            return {}
        tool, args = self._tools[request["tool"]], request["args"]
        if request["do"] == "needs_approval":
            return {"value": bool(tool.needs_approval(args))}
        if request["do"] == "preview":
            return {"value": str(await tool.in_thread(tool.preview, args))}
        CALL.set(context := CallContext(Action(0, "", tool.name, args)))
        ended = threading.Event()
        threading.Thread(target=self._report, args=(request, context, ended), daemon=True).start()
        try:
            seen = await call(tool, context.action)
        finally:
            ended.set()
        printed = seen.printed + self._printed()
        return {"ok": seen.ok, "text": seen.text, "trace": seen.traceback, "printed": printed}

    def _report(self, request: Message, context: CallContext, ended: threading.Event) -> None:
        while not ended.wait(0.25):
            with self._writing:
                self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - LATEST))
                children = self._output.read(LATEST).decode("utf-8", "replace")
            self._reply(request, latest=context.progress().output + children)

    def _printed(self) -> str:
        """What has reached the real stdout and stderr since the last look."""
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        with self._writing:
            self._output.seek(0)
            data = self._output.read(MOST_OUTPUT)
            self._output.truncate(0)
        return data.decode("utf-8", "replace")

    def _reply(self, request: Message, **fields: Any) -> None:
        with self._writing:
            self._replies.write(json.dumps({"id": request["id"], **fields}, default=str) + "\n")
            self._replies.flush()


class _Catcher:
    """Gives a running tool's text to its observation, and passes any other text on."""

    def __init__(self, other: TextIO) -> None:
        self._other = other

    def write(self, text: str) -> int:
        if (call := CALL.get()) is None:
            return self._other.write(text)
        if len(call.printed) < MOST_WRITES:
            call.printed.append(text[:MOST_WRITES])
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._other, name)


def _own_modules() -> list[str]:
    """The files of the modules that the tools have imported, less the installed ones and ours."""
    files = (str(getattr(module, "__file__", "")) for module in list(sys.modules.values()))
    ours = [str(Path(__file__).parents[2] / name) + os.sep for name in ("agent", "tools", "tui")]
    foreign = (*ours, *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
    return [file for file in files if file.endswith(".py") and not file.startswith(foreign)]


def _describe(tool: Tool) -> Message:
    examples = tool.examples if isinstance(tool.examples, list | tuple) else ()
    methods = {name: getattr(tool, name) for name in ("needs_approval", "preview")}
    own = [n for n, m in methods.items() if getattr(m, "__func__", None) is not getattr(Tool, n)]
    return {
        "attributes": {name: getattr(tool, name) for name in ATTRIBUTES.split()},
        "examples": [dataclasses.asdict(e) for e in examples if isinstance(e, Example)],
        "overrides": own,
        "fingerprint": loading.fingerprint(tool),
    }


def _debug(screen: int | None) -> None:
    """What `breakpoint()` does."""
    if screen is None:
        raise ToolError("breakpoint() has no terminal here. Use `mini-agent tools call`.")
    import pdb

    out = os.fdopen(screen, "w", buffering=1, closefd=False)
    pdb.Pdb(stdin=sys.stdin, stdout=out, nosigint=True).set_trace(sys._getframe(1))
