"""What the app does while a run waits for the person: approvals, steps and their own replies."""

import json
from typing import TYPE_CHECKING, Any

from agent import Decision, Pause
from agent import events as ev
from agent.backends import Request
from agent.react import read_arguments, signature
from agent.text import call_text, clip
from tui.cards import Card
from tui.safe import exposed
from tui.screens.dialog import Dialog, result_of
from tui.screens.human import HumanScreen
from tui.widgets import drawing

if TYPE_CHECKING:
    from tui.screens.view import View


async def ask_human(screen: "View", request: Request) -> str:
    screen.status.count(False)
    reply = await result_of(screen.app, HumanScreen(request, screen.session.agent.tools))
    screen.status.count(True)
    if reply is None:
        screen.session.cancel()
    return reply or ""


async def ask(screen: "View", pause: Pause, why: str | None) -> Decision:
    action = pause.action
    preview: list[Card] = []
    if action and pause.needs_approval:
        text, diff = exposed(pause.preview), pause.preview.startswith("--- ")
        preview = drawing.pages(Card("stopped", "Approval", text, pause.step, diff=diff))
        title = f"Allow {action.tool}?"
        keys = [("y", "once"), ("a", "until exit"), ("e", "edit"), ("n", "deny")]
        keys += [("o", "supply result"), ("h", "hint")] if why else []
    else:
        coming = f"before reply {pause.step}"
        if action:
            several = len(screen.session.agent.history.run.pending()) > 1
            name = clip(call_text(action.tool, action.args), 40) if several else action.tool
            coming = f"before {name} runs"
        title = f"{why} · {coming}"
        keys = [("enter", "step"), ("g", "run on"), ("h", "hint")]
        keys += [("e", "edit"), ("o", "supply result")] if action else []
    if preview and not screen.deck.size.height:  # a quick model can ask before the first layout
        await screen.wait_for_refresh()
    if preview and not screen.deck.show_from_top(preview):
        title += " There is more: pgdn"
    screen.status.count(False)
    try:
        return await _decide(screen, pause, title, keys)
    finally:
        screen.deck.discard(*preview)
        screen.deck.follow = True
        screen.status.count(True)


async def _decide(
    screen: "View", pause: Pause, title: str, keys: list[tuple[str, str]]
) -> Decision:
    action, hint = pause.action, ""
    while True:
        key = await screen.question.ask(title + " (hint added)" * bool(hint), keys)
        if key == "g":
            screen.session.breakpoints.stepping = False
        elif key == "a" and action:
            screen.session.toolbox.allowed.add(action.tool)
        if key in ("enter", "g", "y", "a"):
            return Decision(hint=hint)
        if key == "h":
            hint = await screen.text("A hint for the model", hint) or ""
        elif key == "n":
            reason = await screen.text(
                "Deny", hint="Why not? The model reads this. It may be empty."
            )
            if reason is not None:
                return Decision(False, reason, hint=hint)
        elif key == "o":
            if (
                text := await screen.text("The observation", hint="The tool will not run.")
            ) is not None:
                return Decision(observation=text, hint=hint)
        elif key == "e" and action and (args := await edit_arguments(screen, action)) is not None:
            return Decision(args=args, hint=hint)


async def edit_arguments(screen: "View", action: ev.Action) -> dict[str, Any] | None:
    screen.session.refresh_tools()
    if (tool := screen.session.agent.tools.get(action.tool)) is None:
        screen.tell(f"{action.tool} is not on offer now. Load it with --tools.", problem=True)
        return None
    text = json.dumps(action.args, ensure_ascii=False)
    dialog = Dialog(
        "Run with these arguments", lambda t: read_arguments(tool, t), text, signature(tool)
    )
    return await result_of(screen.app, dialog)
