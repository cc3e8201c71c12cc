"""A run in the app: find who answers, ask at its pauses, and offer what can come next."""

import asyncio
from dataclasses import replace
from importlib import import_module

from agent import events as ev
from agent.support.files import InputError
from agent.support.text import clip, plural
from agent.support.threads import in_thread
from tui.app.screens.dialog import Dialog, result_of
from tui.app.screens.view import View
from tui.app.widgets import drawing
from tui.app.widgets.line import Keys
from tui.present.cards import Card
from tui.session.assembly import backends, downloads
from tui.session.conversations.conversation import Watched
from tui.session.conversations.script import Script
from tui.session.pausing.questions import AUTO, Answer, Question, Verdict, edit_call
from tui.session.responder import NO_MODEL
from tui.session.typed import tasks
from tui.settings import Choice

MOST_OFFERED = {"server": 2, "embedded": 1, "hosted": 2}  # backends of each kind, on one key each
VERDICTS: dict[str | None, Verdict] = {
    "enter": "allow",
    "y": "allow",
    "a": "always",
    "s": "like_this",
    "u": "auto",
    "g": "run_on",
}


def follow(
    screen: View, run: asyncio.Task[None], *, offer_more: bool = True, task: str = ""
) -> None:
    """Watch a run that the controller has started. If it stops short, offer to go on."""

    async def until_it_ends() -> None:
        await asyncio.wait([run])
        if run.cancelled():
            return
        if isinstance(error := run.exception(), InputError):
            screen.tell(str(error), problem=True)
            if task and not screen.input.text:
                screen.input.put(task)
            return
        run.result()  # a bug of ours must not pass unseen
        end = screen.controller.history.run.end
        if offer_more and end and end.reason != "cancelled" and screen.controller.can_go_on:
            await _offer_more(screen, end)

    screen.question.answer(None)
    screen.run_worker(in_thread(import_module, "rich.markdown"))  # or the answer would wait for it
    screen.spawn(until_it_ends())


async def submit(screen: View, task: str) -> None:
    """Run a task. If nobody can answer it, it goes back into the input."""
    choice = None
    try:
        full, attached = await tasks.expanded(task, screen.controller.toolbox)
        choice = await _who_answers(screen)
    finally:
        if choice is None:
            screen.input.put(task)
    if choice:
        await screen.controller.stop()
        screen.controller.use(choice)
        if not screen.controller.branch.events:
            screen.deck.open([])
        follow(screen, screen.controller.run(full, attached), task=task)


async def watch(screen: View, program: Watched | Script) -> asyncio.Task[None] | None:
    """Play a demo or run a program, unless nobody is there to answer that."""
    await (controller := screen.controller).stop()
    if not (isinstance(program, Script) or program.backend):
        if (choice := await _who_answers(screen)) is None:
            return None
        screen.controller.use(choice)
    run = controller.play(program) if isinstance(program, Script) else controller.watch(program)
    follow(screen, run)
    return run


async def pick(screen: View) -> Choice | None:
    from tui.app.screens.picker import Picker

    choice = await Picker.show(screen)
    return choice and await _downloaded(screen, choice)


async def _who_answers(screen: View) -> Choice | None:
    controller = screen.controller
    responder, settings = controller.responder, controller.settings
    if not (responder.can_answer and (settings.backend_named or responder.servers is not None)):
        await responder.discover()
    if responder.can_answer:
        return await _downloaded(screen, responder.choice)
    if not (settings.chosen or responder.servers) and backends.has_engine():
        return await _downloaded(screen, settings.choose("embedded"))
    screen.tell(f"{NO_MODEL} Choose who should; your task is kept.", label="No model")
    choice = await _choose(screen, "Who should answer?", [], human=True)
    return choice if isinstance(choice, Choice) else None


async def _downloaded(screen: View, choice: Choice) -> Choice | None:
    """The choice, once its model is here. Or another choice, or none, if the person says so."""
    if (model := downloads.missing(choice)) is None:
        return choice
    await screen.controller.stop()
    screen.tell(downloads.details(model), label="No model")
    answer = await _choose(screen, downloads.question(model), [("y", "download")], human=True)
    if answer != "y":
        return answer if isinstance(answer, Choice) else None
    screen.tell("Your task is kept, and runs when the model is ready.")
    pull = screen.controller.start(lambda: downloads.pull(model, screen.show_progress))
    await asyncio.wait([pull])
    if pull.cancelled():
        screen.tell("Stopped. The next download goes on from here.")
    elif isinstance(error := pull.exception(), InputError):
        screen.tell(str(error), problem=True, label="Download")
    else:
        pull.result()
        return replace(choice, model=model.name)
    return None


async def _offer_more(screen: View, end: ev.RunEnd) -> None:
    controller, conversation = screen.controller, screen.controller.conversation
    replay = controller.responder.replay(conversation)
    if replay and replay.position >= len(replay.replies):
        choice = await _choose(screen, "Go on with another backend?", [], human=True)
    else:
        steps = controller.responder.steps(conversation) or controller.agent.usual_steps
        more = plural(steps, "more step")
        offer = {"error": "try again", "timeout": "more time"}.get(end.reason, more)
        choice = await _choose(screen, "Go on?", [("enter", offer)], human=False)
    if isinstance(choice, Choice):
        controller.use(choice)
    if choice:
        follow(screen, controller.go_on(retry=end.reason == "error" and choice == "enter"))


async def _choose(
    screen: View, title: str, keys: list[tuple[str, str]], *, human: bool
) -> Choice | str | None:
    """Offer these keys and the other backends at hand. Nothing is sent anywhere unasked."""
    choices = {str(at): choice for at, choice in enumerate(_others(screen), 1)}
    keys = [*keys, *((key, clip(backends.label(c), 30)) for key, c in choices.items())]
    if human:
        choices["h"] = Choice("human", "you")
        keys.append(("h", "be the model"))
    keys += [("o", "other backend"), ("esc", "not now")]
    key = await screen.question.ask(title, keys)
    return await pick(screen) if key == "o" else choices.get(key or "", key)


def _others(screen: View) -> list[Choice]:
    controller, responder = screen.controller, screen.controller.responder
    current = responder.choice
    found = backends.at_hand(controller.settings, responder.servers or [])
    others = []
    for kind, most in MOST_OFFERED.items():
        others += [entry.choice for entry in found if entry.kind == kind][:most]
    if responder.replay(controller.conversation) is None:
        return [c for c in others if (c.backend, c.model) != (current.backend, current.model)]
    return list(dict.fromkeys(others if current.backend == "replay" else [current, *others]))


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
