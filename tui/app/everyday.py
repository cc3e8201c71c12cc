"""The app's commands for work in a folder: instructions, memory, undo, and a command by hand."""

from agent.support.files import InputError
from tui.app import running
from tui.app.screens.dialog import Dialog, result_of
from tui.app.screens.page import Page
from tui.app.screens.view import View
from tui.present.cards import Card
from tui.session.typed import commands


async def ask_instructions(screen: View, title: str) -> str | None:
    hint = "The model is told this before every task. It may be empty."
    return await screen.text(title, screen.controller.agent.instructions, hint)


async def instructions(screen: View) -> None:
    if (text := await ask_instructions(screen, "Instructions")) is not None:
        screen.controller.instruct(text)
        screen.notify("They hold from the next request on.", timeout=3)


async def memory(screen: View) -> None:
    memory = screen.controller.toolbox.memory
    hint = f"Every conversation is told this. It is kept in {memory.file}."
    await result_of(screen.app, Dialog("Memory", memory.write, memory.read(), hint))


async def reveal(screen: View, name: str = "") -> None:
    if name := name or await screen.text("Reveal a secret", "", commands.how_to_reveal()) or "":
        screen.notify(commands.reveal(name), timeout=5)


async def undo(screen: View, path: str = "") -> None:
    screen.controller.check_idle()
    outcome = await screen.controller.undo.undo(screen.confirm, path)
    screen.tell(str(outcome), problem=bool(outcome.left), label="Undo")


async def redo(screen: View, path: str = "") -> None:
    controller = screen.controller
    controller.check_idle()
    outcome = await controller.undo.redo(screen.confirm, path, controller.branch.events)
    screen.tell(str(outcome), problem=bool(outcome.left), label="Redo")


async def diff(screen: View) -> None:
    diffs = await screen.controller.undo.diff(screen.controller.branch.events)
    cards = (Card("observation", "Diff", text, open=True, diff=True) for text in diffs)
    screen.app.push_screen(Page("What this conversation has changed", cards))


async def by_hand(screen: View, command: str) -> None:
    if not command.strip():
        raise InputError("Write a command after the !, such as !git status.")
    running.follow(screen, screen.controller.by_hand(command.strip()), offer_more=False)
