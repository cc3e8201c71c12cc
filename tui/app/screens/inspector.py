"""The inspector, which shows one step in tabs.

Request is what the model saw. Reply is what it sent, and how that was parsed. Tools is what the
tools did. A step of the embedded model also has its Prompt as raw text, and its Tokens.
"""

from agent import events as ev
from agent.backends import BackendError
from agent.support.files import InputError
from tui.app.screens.dialog import result_of
from tui.app.screens.page import Page
from tui.app.widgets.drawing import WIDE, pages
from tui.present.cards import Card
from tui.present.inspection import Requests, reply_cards, tool_cards
from tui.session import what_if
from tui.session.controller import Controller

TABS = ("Request", "Reply", "Tools", "Prompt", "Tokens")


class Inspector(Page):
    """It closes with a `what_if.Fork`, if the person has picked a runner-up."""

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
        self._span = branch.span(event)
        self._tab = 2 if isinstance(event, ev.Observation) else int(isinstance(event, ev.Repair))
        if not any(
            isinstance(e, ev.Prompt) for e in branch.events[self._span.start : self._span.stop]
        ):
            self._span = self._neighbour(1) or self._neighbour(-1) or self._span

    def on_mount(self) -> None:
        self.action_tab(self._tab)

    def _neighbour(self, by: int) -> range | None:
        """The range of events of the next step (`by` is 1) or the previous one (-1), if any."""
        events = self._branch.events
        places = (
            range(self._span.stop, len(events)) if by > 0 else reversed(range(self._span.start))
        )
        prompt = next((events[at] for at in places if isinstance(events[at], ev.Prompt)), None)
        return self._branch.span(prompt) if prompt else None

    def action_step(self, by: int) -> None:
        self._span = self._neighbour(by) or self._span
        self.action_tab(self._tab)

    @property
    def _so_far(self) -> list[ev.Event]:
        return self._branch.events[: self._span.stop]

    @property
    def _tabs(self) -> tuple[str, ...]:
        return TABS if what_if.embedded_model(self._so_far) else TABS[:3]

    def action_next_tab(self) -> None:
        self.action_tab((self._tab + 1) % min(4, len(self._tabs)))

    def action_tab(self, tab: int) -> None:
        if tab == 4 and len(self._tabs) > tab:
            self.run_worker(self._tokens(), exclusive=True)
            return
        self._tab = tab = tab if tab < len(self._tabs) else min(self._tab, 2)
        own = self._so_far[self._span.start :]
        step = next((event.step for event in own if isinstance(event, ev.Prompt)), "")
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
            cards = list((reply_cards if tab == 1 else tool_cards)(own))
        self.panel.load(cards or [Card("notice", "", "Nothing at this step.")], follow=tab != 1)

    async def _prompt(self) -> None:
        try:
            text = await what_if.raw_prompt(self._controller, self._so_far)
            self.panel.load(pages(Card("observation", WIDE, text)))
        except (InputError, BackendError) as error:
            self.panel.load([Card("stopped", "", str(error))])

    async def _tokens(self) -> None:
        from tui.app.screens.tokens import Tokens

        own = self._so_far[self._span.start :]
        reply = next((event for event in own if isinstance(event, ev.Reply)), None)
        if reply is None or not reply.text:
            self.notify("This step has no reply as text.")
        elif fork := await result_of(self.app, Tokens(self._controller, reply)):
            self.dismiss(fork)
