"""A reply token by token: how likely each one was, and what came next in line."""

from contextlib import aclosing

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from agent import events as ev
from agent.backends import BackendError
from agent.backends.embedded.tokens import Candidate, Token
from agent.support.files import InputError
from tui.app.screens.dialog import Overlay
from tui.app.widgets.line import KeyLine, Line, colours_of
from tui.present.safe import inert
from tui.session import what_if
from tui.session.controller import Controller

RUNNERS_UP = 4
PAGE = 80  # tokens on the screen
BAR = 30  # cells for a chance of 1
CLOSE = 0.9  # below this chance, a token was a close call


class Tokens(Overlay[what_if.Fork | None]):
    BINDINGS = [
        ("escape,q", "dismiss"),
        ("left,h", "move(-1)"),
        ("right,l", "move(1)"),
        ("tab", "close_call"),
        *((str(number), f"fork({number - 1})") for number in range(1, RUNNERS_UP + 1)),
    ]

    def __init__(self, controller: Controller, reply: ev.Reply) -> None:
        super().__init__()
        self._controller, self._reply = controller, reply
        self._tokens: list[Token] = []
        self._at, self._state = 0, "the model is reading its reply again…"
        self._heading, self._text, self._odds = Line(id="title"), Static(id="reply"), Static()

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._text, self._odds)
        forks = (f"1-{RUNNERS_UP}", "fork from a runner-up")
        yield KeyLine([("←→", "token"), ("tab", "next close call"), forks, ("esc", "back")])

    def on_mount(self) -> None:
        self._draw()
        self.run_worker(self._read())

    async def _read(self) -> None:
        try:
            async with aclosing(what_if.tokens_of(self._controller, self._reply)) as tokens:
                async for token in tokens:
                    self._tokens.append(token)
                    self._draw()
        except (InputError, BackendError) as error:
            self._odds.update(Content(inert(str(error))))
            return
        self._state = f"underlined: a chance below {CLOSE:.0%}"
        self._draw()

    def _draw(self) -> None:
        title = f" Step {self._reply.step}   Tokens   "
        self._heading.show((title, "text bold"), (self._state, "quiet"))
        kinds, first = colours_of(self).kinds, self._at // PAGE * PAGE
        parts = []
        for at, token in enumerate(self._tokens[first : first + PAGE], first):
            chance = token.chosen.chance
            colour = kinds["failure" if chance < 0.5 else "stopped" if chance < CLOSE else "task"]
            style = colour + " underline" * (chance < CLOSE) + " reverse" * (at == self._at)
            parts.append((inert(token.chosen.text).replace("\n", "↵\n"), style))
        self._text.update(Content.assemble(*parts))
        for token in self._tokens[self._at : self._at + 1]:
            rows = [_row("chosen", token.chosen, kinds["answer"])]
            others = enumerate(token.runners_up[:RUNNERS_UP], 1)
            rows += [_row(str(number), other, kinds["action"]) for number, other in others]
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
                self.dismiss(what_if.Fork(self._reply, token.before, token.runners_up[at].text))


def _row(key: str, candidate: Candidate, colour: str) -> Content:
    text, chance = candidate
    name = inert(f"“{text}”".replace("\n", "↵")) if text else "(end of reply)"
    figure = f"{chance:.1%}" if chance >= 0.001 else "<0.1%"
    bar = "█" * round(chance * BAR)
    return Content.assemble(
        (f"{key:>6}  ", f"bold {colour}"), f"{name:<24}{figure:>7} ", (bar, colour)
    )
