"""What a run may spend, and the clock that ends it."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from agent.conversation.history import Run
from agent.events import Reason

T = TypeVar("T")


class Stop(Exception):
    """Ends the run without an answer. The message tells the person why."""

    def __init__(self, message: str, reason: Reason = "guard") -> None:
        super().__init__(message)
        self.reason = reason
        self.account = ""  # the model's, of what is done and what is left


@dataclass
class Budget:
    iterations: int | None = None  # None: the usual number for the model
    seconds: float | None = None
    tokens: int | None = None
    cost: float | None = None

    def __post_init__(self) -> None:
        if (steps := self.iterations) is not None and not (isinstance(steps, int) and steps > 0):
            raise ValueError(f"max_iterations must be 1 or more, not {steps!r}.")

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

    def __init__(self, seconds: float | None = None, outer: "Clock | None" = None) -> None:
        """Whenever this clock stands still, so does the `outer` one."""
        self._seconds, self._outer, self._start = seconds, outer, time.monotonic()
        self._cancelled = self.expired = False
        self._timeout: asyncio.Timeout | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._people, self._stood_at = 0, 0.0  # who are being waited for, and since when

    @property
    def elapsed(self) -> float:
        return (self._stood_at if self._people else time.monotonic()) - self._start

    def restart(self) -> None:
        self._start = time.monotonic()

    def lift(self) -> None:
        """From now on there is no limit."""
        self._seconds = None
        self._changed()

    def cancel(self) -> None:
        """It may be called from any thread."""
        self._cancelled = True
        self._changed()

    def check(self) -> None:
        if self._cancelled:
            raise Stop("Stopped.", "cancelled")
        if self._seconds is not None and self.elapsed >= self._seconds:
            raise self._late()

    async def wait(self, work: Awaitable[T], *, person: bool = False) -> T:
        """Await `work` within the time left. The clock stands still while a `person` decides."""
        self._loop = asyncio.get_running_loop()
        try:
            with standing_still((self,) if person else ()):
                async with (timeout := asyncio.timeout(None)):
                    self._timeout = timeout
                    self._reschedule()
                    return await work
        except TimeoutError as error:
            if not timeout.expired():
                raise
            self.expired = not self._cancelled
            raise self._late() if self.expired else Stop("Stopped.", "cancelled") from error
        finally:
            self._timeout = None

    def count_people(self, more: int) -> None:
        if not self._people:
            self._stood_at = time.monotonic()
        self._people += more
        if not self._people:
            self._start += time.monotonic() - self._stood_at
        self._changed()
        if self._outer:
            self._outer.count_people(more)

    def _changed(self) -> None:
        """A sync tool may run an agent of its own, so this too may be called from any thread."""
        if self._loop and self._timeout:
            with contextlib.suppress(RuntimeError):  # that loop has closed
                self._loop.call_soon_threadsafe(self._reschedule)

    def _reschedule(self) -> None:
        if not (self._timeout and self._loop) or self._timeout.expired():
            return
        left = None if self._people or self._seconds is None else self._seconds - self.elapsed
        left = 0 if self._cancelled else left
        with contextlib.suppress(RuntimeError):  # the wait has just ended
            self._timeout.reschedule(None if left is None else self._loop.time() + left)

    def _late(self) -> Stop:
        return Stop(f"The budget of {self._seconds or 0:g} seconds is spent.", "timeout")


@contextlib.contextmanager
def standing_still(clocks: tuple[Clock, ...]) -> Iterator[None]:
    """The time that a person takes counts against no limit."""
    for clock in clocks:
        clock.count_people(1)
    try:
        yield
    finally:
        for clock in clocks:
            clock.count_people(-1)
