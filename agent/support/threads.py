"""Run blocking work in threads, so that the event loop stays responsive.

The workers are daemon threads, so one that hangs cannot stop the program from exiting.
"""

import asyncio
import contextvars
import gc
import os
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, ExitStack
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_Inbox = SimpleQueue[Callable[[], None]]
_idle: list[_Inbox] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Like `asyncio.to_thread`, but in a daemon thread. Idle threads are reused."""
    context, outcome = contextvars.copy_context(), Future[tuple[Any, BaseException | None]]()
    outcome.set_running_or_notify_cancel()

    def job() -> None:
        value, error = None, None
        try:
            value = context.run(function, *args, **kwargs)
        except BaseException as caught:
            error = caught
        _idle.append(inbox)  # before reporting, so that the next call finds this thread
        outcome.set_result((value, error))

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), daemon=True).start()
    inbox.put(job)
    value, error = await asyncio.wrap_future(outcome)
    if error:
        raise error
    return value  # type: ignore[no-any-return]


def _work(inbox: _Inbox) -> None:
    while True:
        inbox.get()()


def stack_of(thread: int) -> traceback.StackSummary:
    """Where another thread is now."""
    with ExitStack() as afterwards:
        afterwards.callback(gc.enable if gc.isenabled() else gc.disable)
        gc.disable()  # on Python 3.11, a collection can free the frames that are being read
        frame = sys._current_frames().get(thread)
        return traceback.extract_stack(frame) if frame else traceback.StackSummary()


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but also works where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        from anyio.from_thread import start_blocking_portal

        with start_blocking_portal() as portal:
            return portal.call(lambda: work)  # type: ignore[no-any-return]
    return asyncio.run(work)


class EitherWay(Generic[T]):
    """Under a plain `with`, the resource lives on an event loop in a thread of its own."""

    def __init__(self, resource: AbstractAsyncContextManager[T]) -> None:
        self._resource = resource

    async def __aenter__(self) -> T:
        return await self._resource.__aenter__()

    async def __aexit__(self, *error: Any) -> None:
        await self._resource.__aexit__(*error)

    def __enter__(self) -> T:
        from anyio.from_thread import start_blocking_portal

        with ExitStack() as stack:
            portal = stack.enter_context(start_blocking_portal())
            value = stack.enter_context(portal.wrap_async_context_manager(self._resource))
            self._stack = stack.pop_all()
        return value

    def __exit__(self, *error: Any) -> None:
        self._stack.close()
