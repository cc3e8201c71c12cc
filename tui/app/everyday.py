"""The app's commands for work in a folder: instructions, memory, undo, and a command by hand."""

from agent import events as ev
from agent.files import InputError
from tui.app.runner import Runner
from tui.app.screens.dialog import Dialog, result_of
from tui.app.screens.page import Page
from tui.present.cards import Card
from tui.session.typed import commands
from tui.session.undo.moving import Confirm


async def ask_instructions(runner: Runner, title: str) -> str | None:
    hint = "The model is told this before every task. It may be empty."
    return await runner.screen.text(title, runner.controller.agent.instructions, hint)


async def instructions(runner: Runner) -> None:
    if (text := await ask_instructions(runner, "Instructions")) is not None:
        runner.controller.instruct(text)
        runner.screen.notify("They hold from the next request on.", timeout=3)


async def memory(runner: Runner) -> None:
    memory = runner.controller.toolbox.memory
    hint = f"Every conversation is told this. It is kept in {memory.file}."
    await result_of(runner.screen.app, Dialog("Memory", memory.write, memory.read(), hint))


async def reveal(runner: Runner, name: str = "") -> None:
    if (
        name := name
        or await runner.screen.text("Reveal a secret", "", commands.how_to_reveal())
        or ""
    ):
        runner.screen.notify(commands.reveal(name), timeout=5)


async def undo(runner: Runner, path: str = "") -> None:
    runner.controller.check_idle()
    outcome = await runner.controller.undo.undo(confirm(runner), path)
    runner.screen.tell(str(outcome), problem=bool(outcome.left), label="Undo")


async def redo(runner: Runner, path: str = "") -> None:
    controller = runner.controller
    controller.check_idle()
    outcome = await controller.undo.redo(confirm(runner), path, controller.branch.events)
    runner.screen.tell(str(outcome), problem=bool(outcome.left), label="Redo")


async def diff(runner: Runner) -> None:
    diffs = await runner.controller.undo.diff(runner.controller.branch.events)
    cards = (Card("observation", "Diff", text, open=True, diff=True) for text in diffs)
    runner.screen.app.push_screen(Page("What this conversation has changed", cards))


async def offer_rewind(runner: Runner, kept: list[ev.Event]) -> str:
    """Before a fork: offer to take the world back with it. Returns what was done, in words."""
    controller = runner.controller
    plan = controller.undo.rewind_to(kept, controller.branch.events)
    if plan.offer and not await confirm(runner)(plan.offer, plan.details):
        plan = plan.declined()
    return await controller.undo.rewind(plan, confirm(runner))


async def by_hand(runner: Runner, command: str) -> None:
    if not command.strip():
        raise InputError("Write a command after the !, such as !git status.")
    runner.follow(runner.controller.by_hand(command.strip()), offer_more=False)


def confirm(runner: Runner) -> Confirm:
    async def ask(question: str, details: str) -> bool:
        if details:
            runner.screen.tell(details, label="Files")
        return await runner.screen.question.ask(question, [("y", "yes"), ("n", "no")]) == "y"

    return ask
