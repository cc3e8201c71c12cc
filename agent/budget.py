"""What a run may spend, and the clock that ends it."""

import asyncio
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TypeVar

from agent.events import Reason
from agent.history import Run

T = TypeVar("T")


class Stop(Exception):
    """Ends the run without an answer. The message tells the person why."""

    def __init__(self, message: str, reason: Reason = "guard") -> None:
        super().__init__(message)
        self.reason = reason


@dataclass
class Budget:
    iterations: int = 5
    seconds: float | None = None
    tokens: int | None = None
    cost: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.iterations, int) or self.iterations < 1:
            raise ValueError(f"max_iterations must be 1 or more, not {self.iterations!r}.")

    def spent(self, run: Run) -> Stop | None:
        """Why the run may not send another request, if it may not."""
        if len(run.steps) >= run.max_iterations:
            steps = f"{run.max_iterations} step{'s' * (run.max_iterations > 1)}"
            return Stop(f"The budget of {steps} is spent, with no answer yet.", "max_iterations")
        return self.spent_for_good(run)

    def spent_for_good(self, run: Run) -> Stop | None:
        """A run that goes on gets more steps and more time, but no more tokens or money."""
        if self.tokens is not None and run.input_tokens + run.output_tokens >= self.tokens:
            return Stop(f"The budget of {self.tokens:,} tokens is spent.", "token_budget")
        if self.cost is not None and run.known_cost >= self.cost:
            return Stop(f"The budget of ${self.cost:g} is spent.", "cost_budget")
        return None


class Clock:
    """Every wait of a run goes through here, so a time-out or a cancel takes effect at once."""

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds, self._start = seconds, time.monotonic()
        self._cancelled = False
        self._timeout: asyncio.Timeout | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def restart(self) -> None:
        self._start = time.monotonic()

    def cancel(self) -> None:
        self._cancelled = True
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(0)

    def check(self) -> None:
        if self._cancelled:
            raise Stop("Stopped.", "cancelled")
        if self._seconds is not None and self.elapsed >= self._seconds:
            raise self._late()

    async def wait(self, work: Awaitable[T], *, person: bool = False) -> T:
        """Await `work` within the time left. The clock stands still while a `person` decides."""
        began = time.monotonic()
        left = None if person or self._seconds is None else self._seconds - self.elapsed
        self._timeout = timeout = asyncio.timeout(0 if self._cancelled else left)
        try:
            async with timeout:
                return await work
        except TimeoutError:
            if not timeout.expired():
                raise
            raise Stop("Stopped.", "cancelled") if self._cancelled else self._late() from None
        finally:
            self._timeout = None
            if person:
                self._start += time.monotonic() - began

    def _late(self) -> Stop:
        return Stop(f"The budget of {self._seconds:g} seconds is spent.", "timeout")
