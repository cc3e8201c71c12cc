"""The inspector, which shows one step in tabs.

Request is what the model saw. Reply is what it sent, and how that was parsed. Tools is what the
tools did. A step of the embedded model also has its Prompt as raw text, and its Tokens.
"""

from contextlib import aclosing

from textual.content import Content
from textual.widgets import Static

from agent import events as ev
from agent.backends import BackendError
from agent.backends.embedded.tokens import Candidate, Token, tokens
from agent.support.files import InputError
from tui.app.screens.dialog import Overlay, result_of
from tui.app.screens.page import Page
from tui.app.widgets.drawing import WIDE, pages
from tui.present.cards import Card
from tui.present.inspection import Requests, reply_cards, tool_cards
from tui.present.safe import inert
from tui.session import forks
from tui.session.controller import Controller

RUNNERS_UP = 4
PAGE = 80  # tokens on the screen
BAR = 30  # cells for a chance of 1
CLOSE = 0.9  # below this chance, a token was a close call
TABS = ("Request", "Reply", "Tools", "Prompt", "Tokens")


class Tokens(Overlay):
    """A reply token by token: how likely each one was, and what came next in line."""

    BINDINGS = [
        ("q", "dismiss"),
        ("left,h", "move(-1)"),
        ("right,l", "move(1)"),
        ("tab", "close_call"),
        *((str(number), f"fork({number - 1})") for number in range(1, RUNNERS_UP + 1)),
    ]
    FORK = f"1-{RUNNERS_UP}", "fork from a runner-up"
    KEYS = [("←→", "token"), ("tab", "next close call"), FORK, ("esc", "back")]

    def __init__(self, controller: Controller, reply: ev.Reply) -> None:
        self._text, self._odds = Static(id="reply"), Static()
        super().__init__("", self._text, self._odds)
        self._controller, self._reply = controller, reply
        self._tokens: list[Token] = []
        self._at, self._state = 0, "the model is reading its reply again…"

    def on_mount(self) -> None:
        self._draw()
        self.run_worker(self._read())

    async def _read(self) -> None:
        branch = self._controller.branch
        try:
            before = branch.events[: branch.index(self._reply)]
            engine, request = await forks.engine_at(self._controller, before)
            async with aclosing(tokens(engine, request, self._reply.text)) as found:
                async for token in found:
                    self._tokens.append(token)
                    self._draw()
        except (InputError, BackendError) as error:
            self._odds.update(Content(inert(str(error))))
            return
        self._state = f"underlined: a chance below {CLOSE:.0%}"
        self._draw()

    def _draw(self) -> None:
        title = f" Step {self._reply.step}   Tokens   "
        self.heading.show((title, "text bold"), (self._state, "quiet"))
        first, parts = self._at // PAGE * PAGE, []
        for at, token in enumerate(self._tokens[first : first + PAGE], first):
            chance = token.chosen.chance
            colour = "$failure" if chance < 0.5 else "$stopped" if chance < CLOSE else "$task"
            style = colour + " underline" * (chance < CLOSE) + " reverse" * (at == self._at)
            parts.append((inert(token.chosen.text).replace("\n", "↵\n"), style))
        self._text.update(Content.assemble(*parts))
        for token in self._tokens[self._at : self._at + 1]:
            rows = [_row("chosen", token.chosen, "$answer")]
            others = enumerate(token.runners_up[:RUNNERS_UP], 1)
            rows += [_row(str(number), other, "$action") for number, other in others]
            self._odds.update(Content("\n").join(rows))

    def action_move(self, by: int) -> None:
        self._at = max(0, min(self._at + by, len(self._tokens) - 1))
        self._draw()

    def action_close_call(self) -> None:
        close = [at for at, token in enumerate(self._tokens) if token.chosen.chance < CLOSE]
        self._at = next((at for at in close if at > self._at), next(iter(close), self._at))
        self._draw()

    def action_fork(self, at: int) -> None:
        for token in self._tokens[self._at : self._at + 1]:
            if at < len(token.runners_up):
                self.dismiss(forks.WhatIf(self._reply, token.before, token.runners_up[at].text))


def _row(key: str, candidate: Candidate, colour: str) -> Content:
    text, chance = candidate
    name = inert(f"“{text}”".replace("\n", "↵")) if text else "(end of reply)"
    figure = f"{chance:.1%}" if chance >= 0.001 else "<0.1%"
    bar = "█" * round(chance * BAR), colour
    return Content.assemble((f"{key:>6}  ", f"bold {colour}"), f"{name:<24}{figure:>7} ", bar)


class Inspector(Page):
    """It closes with a `forks.WhatIf`, if the person has picked a runner-up."""

    BINDINGS = [
        *((str(at + 1), f"tab({at})") for at in range(len(TABS))),
        ("tab", "next_tab"),
        ("left,h", "step(-1)"),
        ("right,l", "step(1)"),
    ]
    KEYS = [
        ("tab", "view"),
        ("←→", "step"),
        ("↑↓", "move"),
        ("enter", "unfold"),
        ("c", "copy"),
        ("esc", "back"),
    ]

    def __init__(self, controller: Controller, event: ev.Event) -> None:
        super().__init__("")
        self._controller, self._branch = controller, (branch := controller.branch)
        self._tab = 2 if isinstance(event, ev.Observation) else int(isinstance(event, ev.Repair))
        self._span = span = branch.span(event)
        if not any(isinstance(branch.events[at], ev.Prompt) for at in span):
            self._span = self._neighbour(1) or self._neighbour(-1) or span

    def on_mount(self) -> None:
        self.action_step(0)

    def _neighbour(self, by: int) -> range | None:
        """The range of events of the next step (`by` is 1) or the previous one (-1), if any."""
        events, span = self._branch.events, self._span
        others = events[span.stop :] if by > 0 else reversed(events[: span.start])
        prompt = next((event for event in others if isinstance(event, ev.Prompt)), None)
        return self._branch.span(prompt) if prompt else None

    def action_step(self, by: int) -> None:
        self._span = (by and self._neighbour(by)) or self._span
        self._so_far = self._branch.events[: self._span.stop]
        self._own = self._so_far[self._span.start :]
        self._tabs = TABS if forks.embedded_model(self._so_far) else TABS[:3]
        self.action_tab(self._tab)

    def action_next_tab(self) -> None:
        self.action_tab((self._tab + 1) % min(4, len(self._tabs)))

    def action_tab(self, tab: int) -> None:
        if tab == 4 and len(self._tabs) > tab:
            self.run_worker(self._tokens(), exclusive=True)
            return
        self._tab = tab = tab if tab < len(self._tabs) else min(self._tab, 2)
        step = next((event.step for event in self._own if isinstance(event, ev.Prompt)), "")
        tabs = [
            (f" {at + 1} {name} ", "accent bold reverse" if at == tab else "quiet")
            for at, name in enumerate(self._tabs)
        ]
        self.heading.show((f" Step {step}   ", "text bold"), *tabs)
        self.workers.cancel_node(self)
        if tab == 3:
            cards = [Card("notice", "", "Asking the engine…")]
            self.run_worker(self._prompt())
        elif tab == 0:
            cards = Requests(self._so_far).cards()
        else:
            cards = list((reply_cards if tab == 1 else tool_cards)(self._own))
        self.panel.load(cards or [Card("notice", "", "Nothing at this step.")], follow=tab != 1)

    async def _prompt(self) -> None:
        try:
            engine, request = await forks.engine_at(self._controller, self._so_far)
            text = await engine.prompt(request)
            self.panel.load(pages(Card("observation", WIDE, text)))
        except (InputError, BackendError) as error:
            self.panel.load([Card("stopped", "", str(error))])

    async def _tokens(self) -> None:
        reply = next((event for event in self._own if isinstance(event, ev.Reply)), None)
        if reply is None or not reply.text:
            self.notify("This step has no reply as text.")
        elif fork := await result_of(self.app, Tokens(self._controller, reply)):
            self.dismiss(fork)
