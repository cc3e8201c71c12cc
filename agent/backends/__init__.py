"""Where replies come from. Each SDK is imported on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from agent.backends.base import BackendError as BackendError
from agent.backends.base import Request as Request
from agent.backends.human import Human as Human
from agent.backends.replay import Replay as Replay

if TYPE_CHECKING:
    from agent.backends.anthropic import Anthropic as Anthropic
    from agent.backends.chat import Chat as Chat
    from agent.backends.embedded import Embedded as Embedded
    from agent.backends.environment import from_env as from_env
    from agent.backends.openai import OpenAI as OpenAI


def __getattr__(name: str) -> Any:
    """A replay should not wait for the backends that speak HTTP to load."""
    if name not in ("Anthropic", "Chat", "Embedded", "OpenAI", "from_env"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    file = "environment" if name == "from_env" else name.lower()
    return getattr(importlib.import_module(f"{__name__}.{file}"), name)
