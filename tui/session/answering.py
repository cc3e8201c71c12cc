"""Answer another program. Each request is a conversation of its own, in which nobody approves."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from agent import events as ev
from agent.backends.base import Message
from agent.guards.output import Output
from agent.keys import redact
from agent.support.files import InputError
from tui.session.assembly import backends
from tui.session.controller import Controller
from tui.session.frontend import Frontend
from tui.session.typed.attachments import Attached
from tui.settings import Choice

MOST_AT_ONCE = 64  # further requests wait


class Asked(NamedTuple):
    task: str
    attached: Attached = Attached()
    earlier: Sequence[tuple[Message, str]] = ()  # tasks, each with its answer
    instructions: str = ""  # they follow the user's own
    choice: Choice | None = None
    shape: Output | None = None  # of the answer
    tools: bool = True


class Answering:
    def __init__(self, shared: Controller) -> None:
        """Its servers, the user's own tools and its backends serve every request."""
        if shared.settings.choice.backend == "human":
            raise InputError("The human backend needs a terminal. Serve with another --backend.")
        self._shared, self._room = shared, asyncio.Semaphore(MOST_AT_ONCE)
        self.traces: dict[str, Path] = {}  # of the runs so far, by id

    async def events(self, asked: Asked) -> AsyncGenerator[ev.Event]:
        """Closing this stream stops the run."""
        settings = self._shared.settings if asked.tools else replace(self._shared.settings, only=[])
        async with self._room, AsyncExitStack() as stack:
            controller = Controller(settings, self._shared)
            stack.callback(controller.toolbox.forget)  # which ends its jobs
            stack.push_async_callback(controller.aclose)
            controller.use(asked.choice or await backends.unasked(settings))
            controller.responder.check("Start mini-agent with a --backend.")
            controller.frontend = frontend = _Queued()
            controller.agent.guards[:0] = filter(None, [asked.shape])
            if asked.instructions:
                own = controller.session.instructions(controller.responder.choice)
                controller.instruct(f"{own}\n\n{asked.instructions}".strip())
            for task, answer in asked.earlier:
                controller.conversation.recall(redact(task.content), redact(answer), task.images)
            run = controller.run(asked.task, asked.attached)
            run.add_done_callback(lambda _: frontend.queue.put_nowait(None))
            while event := await frontend.queue.get():
                if writer := controller.branch.writer:
                    self.traces[writer.id] = writer.path
                yield event
            run.result()


class _Queued(Frontend):
    def __init__(self) -> None:
        self.queue: asyncio.Queue[ev.Event | None] = asyncio.Queue()

    def show(self, event: ev.Event) -> None:
        self.queue.put_nowait(event)
