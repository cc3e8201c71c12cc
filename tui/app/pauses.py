"""How the app asks while a run waits for the person: approvals, steps and breakpoints."""

from agent.support.text import clip
from tui.app.screens.dialog import Dialog, result_of
from tui.app.screens.view import View
from tui.app.widgets import drawing
from tui.app.widgets.line import Keys
from tui.present.cards import Card
from tui.session.pausing.questions import AUTO, Answer, Question, Verdict, edit_call

VERDICTS: dict[str | None, Verdict] = {
    "enter": "allow",
    "y": "allow",
    "a": "always",
    "s": "like_this",
    "u": "auto",
    "g": "run_on",
}


async def ask(screen: View, question: Question) -> Answer:
    title, preview, source_open = question.title, [], screen.source.display
    if question.approval or (question.preview and not question.action):
        label = "Approval" if question.approval else "Request"
        preview = drawing.pages(Card("stopped", label, question.preview, question.step))
        if source_open and screen.has_class("narrow"):  # it leaves too few rows to read a diff
            screen.source.display = False
        if source_open or not screen.deck.size.height:  # a quick model can ask before the layout
            await screen.wait_for_refresh()
        if not screen.deck.show_from_top(preview):
            title += " There is more: pgdn"
    hidden = source_open and not screen.source.display
    try:
        return await _answer(screen, question, title)
    finally:
        screen.source.display |= hidden
        screen.deck.discard(*preview)
        screen.deck.follow = True


def _keys(question: Question) -> Keys:
    if question.approval:
        keys = [("y", "once")]
        keys += [("s", f"all that start “{clip(question.command, 50)}”")] * bool(question.command)
        keys += [("a", question.always)] * bool(question.always) + [("u", AUTO)] * question.auto
        keys += [("e", "edit"), ("n", "deny")]
        return keys + [("o", "supply result"), ("h", "hint")] * question.breakpoint
    keys = [("enter", "step"), ("g", "run on"), ("h", "hint")]
    return keys + [("e", "edit"), ("o", "supply result")] * bool(question.action)


async def _answer(screen: View, question: Question, title: str) -> Answer:
    """Ask until a key settles it. Leaving a dialog with Esc brings the question back."""
    hint = ""
    while True:
        heading = title + " (hint added)" * bool(hint)
        match await screen.question.ask(heading, _keys(question), question.warnings):
            case key if key in VERDICTS:
                return Answer(VERDICTS[key], hint=hint)
            case "h":
                hint = await screen.text("A hint for the model", hint) or ""
            case "n":
                why = "Why not? The model reads this. It may be empty."
                if (reason := await screen.text("Deny", hint=why)) is not None:
                    return Answer("deny", reason, hint=hint)
            case "o":
                text = await screen.text("The observation", hint="The tool will not run.")
                if text is not None:
                    return Answer("supply", text, hint=hint)
            case "e" if question.action and question.tool:
                dialog = Dialog(*edit_call(question.tool, question.action.args))
                if (args := await result_of(screen.app, dialog)) is not None:
                    return Answer("allow", args=args, hint=hint)
