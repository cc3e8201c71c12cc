"""What an MCP server may ask of the program that runs it: a person's input, or a model's reply."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from agent.backends.base import BackendError, Request


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    hint: str = ""
    default: str = ""
    secret: bool = False


@dataclass(frozen=True)
class Form:
    """With no fields, it asks yes or no. `read` raises ValueError to have a value corrected."""

    title: str
    message: str
    fields: tuple[Field, ...] = ()
    read: Callable[[dict[str, str]], dict[str, Any]] = dict


class NobodyThere(Exception):
    """A form cannot be shown to anybody."""


class Host:
    """This one has neither a person nor a model."""

    async def fill(self, form: Form) -> dict[str, Any] | None:
        """What `form.read` makes of the person's entries, or None if they decline."""
        raise NobodyThere

    async def sample(self, server: str, request: Request) -> tuple[str, str]:
        """The model's name and its reply, if that is allowed."""
        raise BackendError("No model answers a server's requests here.")


HOST: ContextVar[Host] = ContextVar("host")  # of the conversation that a call belongs to
