"""Where replies come from. Each SDK is imported on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from agent.backends.base import BackendError, Request
from agent.backends.human import Human
from agent.backends.replay import Replay

if TYPE_CHECKING:
    from agent.backends.anthropic import Anthropic
    from agent.backends.chat import Chat
    from agent.backends.embedded import Embedded
    from agent.backends.environment import from_env
    from agent.backends.openai import OpenAI

__all__ = [
    "Anthropic",
    "BackendError",
    "Chat",
    "Embedded",
    "Human",
    "OpenAI",
    "Replay",
    "Request",
    "from_env",
]


def __getattr__(name: str) -> Any:
    """A replay should not wait for the backends that speak HTTP to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    file = "environment" if name == "from_env" else name.lower()
    return getattr(importlib.import_module(f"{__name__}.{file}"), name)
