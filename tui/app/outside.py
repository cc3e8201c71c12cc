"""Lend the terminal to another program, such as the person's editor."""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from textual.app import App

from agent.support.files import InputError
from agent.support.threads import in_thread

T = TypeVar("T")


async def lend_terminal(app: App[Any], program: Callable[[], T]) -> T:
    """A run goes on meanwhile, and is drawn afterwards. Do not cancel this."""
    if app.is_headless:
        raise InputError("That needs a terminal.")
    lent = contextlib.ExitStack()
    with app.batch_update(), contextlib.closing(lent):  # `suspend` does not resume after an error
        lent.enter_context(app.suspend())
        return await in_thread(program)


async def edit(app: App[Any], what: str | Path) -> Any:
    """Open a file or a text in $EDITOR. Returns the text, if it was saved."""
    import click

    how: dict[str, Any] = {"filename": str(what)} if isinstance(what, Path) else {"text": what}
    try:
        return await lend_terminal(app, partial[Any](click.edit, **how))
    except (click.ClickException, OSError, UnicodeError) as error:
        raise InputError(f"{error}. Set EDITOR to an editor that saves UTF-8.") from None
