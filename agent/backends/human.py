"""You are the model: a person reads the request and writes the reply."""

from collections.abc import AsyncIterator, Awaitable, Callable

from agent.backends.base import ModelInfo, Piece, Request


class Human:
    name = "human"
    model = "you"

    def __init__(self, ask: Callable[[Request], Awaitable[str]]) -> None:
        self._ask = ask

    async def describe(self) -> ModelInfo:
        return ModelInfo(pricing=lambda tokens: 0.0, author="person")

    async def complete(self, request: Request) -> AsyncIterator[Piece]:
        yield await self._ask(request)
