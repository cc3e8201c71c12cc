"""A backend, and what its replies have taught us about the model behind it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from agent.backends.base import Backend, ModelInfo, Overflow, Request
from agent.budget import Clock
from agent.conversation.history import History
from agent.conversation.protocol import Protocol
from agent.model.blocks import IMAGES, tools_size
from agent.model.native import Native
from agent.model.reply import RawReply
from agent.model.window import Window
from agent.react import Text
from agent.tool import Tool

STEPS, STEPS_OF_A_SMALL_MODEL, STEPS_OF_A_REPLAY = 50, 10, 5  # the default budgets
Protocols = tuple[type[Text], type[Native]]


@dataclass
class Limits:
    """What the guards ask of the next reply."""

    must_act: bool = False  # it should be a call, and not the answer
    left_out: set[Tool] = field(default_factory=set)  # tools that it should not call
    grammar: str = ""  # only this holds the model to the two above
    runs_away: Callable[[str], bool] | None = None  # given the reply so far


class Model:
    def __init__(
        self, backend: Backend, protocol: str, for_small: Protocols = (Text, Native)
    ) -> None:
        if protocol not in ("auto", "text", "native"):
            raise ValueError(f"protocol must be auto, text or native, not {protocol!r}.")
        self.backend, self.wanted_protocol, self._for_small = backend, protocol, for_small
        self.info = ModelInfo()
        self.limits = Limits()
        self.native_works: bool | None = None  # None until a reply has shown it
        self.stop_sequence_hurts = False  # it has just cut a reply in the middle of a value
        self._window = Window(History(), Text())
        self._size_learned: int | None = None  # of the window, from an overflow
        self._refuses_images = False
        self._tools_arrive = False  # a count of tokens has shown that the model gets the tools

    @property
    def names(self) -> tuple[str, str]:
        """The backend's name and the model's."""
        name = getattr(self.backend, "name", type(self.backend).__name__)
        return str(name), str(getattr(self.backend, "model", ""))

    @property
    def live(self) -> bool:
        """A model writes the replies, not a recording or a person."""
        return self.info.author == "model"

    @property
    def small(self) -> bool:
        """A backend may know that from the model's name, before its server has been asked."""
        return bool(self.info.small or getattr(self.backend, "small", None))

    @property
    def usual_steps(self) -> int:
        return STEPS_OF_A_SMALL_MODEL if self.small else STEPS if self.live else STEPS_OF_A_REPLAY

    async def size_up(self, clock: Clock) -> None:
        """Find out what `small` and `usual_steps` need. A server may take long, as it loads."""
        if getattr(self.backend, "small", None) is None:
            await self.describe(clock)

    @property
    def protocol(self) -> Protocol:
        return self._window.protocol

    @property
    def may_switch_protocol(self) -> bool:
        return self.wanted_protocol == "auto" and not self.info.settled

    @property
    def needs_stop_sequence(self) -> bool:
        return isinstance(self.protocol, Text) and not self.stop_sequence_hurts

    async def describe(self, clock: Clock) -> ModelInfo:
        if describe := getattr(self.backend, "describe", None):
            self.info = await clock.wait(describe())
        return self.info

    def window(self, history: History) -> Window:
        """What the model sees of this history, in the protocol that suits the model."""
        native = self.wanted_protocol == "native" or (
            self.wanted_protocol == "auto" and self.info.native and self.native_works is not False
        )
        kind = (self._for_small if self.small else (Text, Native))[native]
        if self._window.history is not history or type(self.protocol) is not kind:
            self._window = Window(history, kind())
        self._window.images = self.info.images and not self._refuses_images
        self._window.grammar = self.limits.grammar if self.info.grammar and not native else ""
        self._window.size = min(filter(None, (self.info.window, self._size_learned)), default=None)
        return self._window

    def learn_from(self, overflow: Overflow) -> None:
        """See to it that the next request is smaller."""
        window = self._window
        sent = int(window.tokens * window.scale)
        if overflow.window and overflow.window < (window.size or math.inf):
            self._size_learned = overflow.window
        elif window.size and sent > window.size / 2:  # the size was right, and our count too low
            window.scale *= 1.1 * window.size / sent
        else:
            self._size_learned = int(sent * 0.8)

    def leave_out_images(self, refused: Request) -> bool:
        """Some servers do not say that their model is blind. Returns whether that may be why."""
        if not any(message.content == IMAGES for message in refused.messages):
            return False
        self._refuses_images, self._window = True, Window(History(), self.protocol)
        return True

    def dropped_tools(self, raw: RawReply) -> bool:
        """Some servers ignore `tools` and say nothing. Their count of the prompt shows it."""
        request, counted = raw.request, raw.done.tokens
        if raw.calls and request.tools:
            self.native_works = True
        sure = self._tools_arrive or (self.info.native and not self.info.guessed)
        if not request.tools or self.native_works is not None or sure or not self.live:
            return False
        if raw.done.malformed:  # it tried to call a tool, so it has seen them
            return False
        if not counted:
            return self.info.guessed  # nothing shows that the model saw them, and text always works
        tools = tools_size(request)
        messages = self._window.tokens - tools
        # A count far below even the messages is of something else, such as the uncached part.
        self._tools_arrive = not messages / 2 < counted.input < messages + tools / 4
        return not self._tools_arrive
