"""The app's commands for work in a folder: instructions, memory, undo, and a command by hand."""

from agent import events as ev
from agent.files import InputError
from tui.app.runner import Runner
from tui.app.screens.dialog import Dialog, result_of
from tui.session.undo import Confirm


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


async def undo(runner: Runner) -> None:
    controller = runner.controller
    controller.check_idle()
    said = await controller.undo.carry_out(controller.undo.last_step(), _confirm(runner))
    runner.screen.tell(said, label="Undo")
    if controller.branch.events and not controller.conversation.demo:
        controller.tell_model(f"I have undone your last change. {said.splitlines()[0]}")


async def offer_rewind(runner: Runner, kept: list[ev.Event]) -> str:
    """Before a fork: offer to take the world back with it. Returns what was done, in words."""
    controller = runner.controller
    plan = controller.undo.between(kept, controller.branch.events)
    if plan.offer and not await _confirm(runner)(plan.offer):
        plan = plan.declined()
    return await controller.undo.carry_out(plan, _confirm(runner))


async def by_hand(runner: Runner, command: str) -> None:
    if not command.strip():
        raise InputError("Write a command after the !, such as !git status.")
    runner.follow(runner.controller.by_hand(command.strip()), offer_more=False)


def _confirm(runner: Runner) -> Confirm:
    async def confirm(question: str) -> bool:
        return await runner.screen.question.ask(question, [("y", "yes"), ("n", "no")]) == "y"

    return confirm
