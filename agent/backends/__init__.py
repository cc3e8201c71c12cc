"""Where replies come from. Each SDK is imported on first use."""

from agent.backends.base import BackendError, Request
from agent.backends.human import Human
from agent.backends.replay import Replay

__all__ = ["BackendError", "Human", "Replay", "Request"]
