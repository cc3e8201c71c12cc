"""One resource that opens with `async with`, or with a plain `with`."""

from contextlib import AbstractAsyncContextManager, ExitStack
from typing import Any, Generic, TypeVar

T = TypeVar("T")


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
