"""A form that an MCP server, a prompt or a sign-in needs filled in."""

from typing import Any

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.events import Resize
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from tools.host import Form
from tui.app.screens.dialog import Overlay
from tui.app.widgets.line import KeyLine, copy
from tui.present.safe import inert

Entries = dict[str, Any] | None


class FormScreen(ModalScreen[Entries], Overlay[Entries]):
    # With no fields it is an approval, which a key meant for the task must not give.
    BINDINGS = [
        ("escape", "dismiss"),
        ("ctrl+s", "send"),
        ("ctrl+y", "copy"),
        ("down", "app.focus_next"),
        ("up", "app.focus_previous"),
    ]
    AUTO_FOCUS = "Input, VerticalScroll"

    def __init__(self, form: Form) -> None:
        super().__init__()
        self._form = form
        self._inputs = {
            f.name: Input(inert(f.default), password=f.secret, compact=True) for f in form.fields
        }
        self._link = next((word for word in form.message.split() if "://" in word), "")

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = Content(inert(self._form.title))
            with VerticalScroll(can_focus=not self._inputs):
                if self._form.message:
                    yield Static(Content(inert(self._form.message)), id="message")
                for field in self._form.fields:
                    label = (inert(field.label), "bold $foreground")
                    yield Static(Content.assemble(label, "  ", inert(field.hint)))
                    yield (entry := self._inputs[field.name])
                    entry.cursor_blink = False
            yield Static(id="problem")
            keys = [("enter", "next"), ("^s", "send")]
            if len(self._inputs) < 2:
                keys = [("enter", "send")] if self._inputs else [("^s", "accept")]
            yield KeyLine(
                [*keys, *[("^y", "copy the link")] * bool(self._link), ("esc", "decline")]
            )

    def on_resize(self, event: Resize) -> None:
        # The frame, a problem and the keys keep their rows.
        self.query_one(VerticalScroll).styles.max_height = max(event.size.height - 5, 2)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is [*self._inputs.values()][-1]:
            self.action_send()
        else:
            self.focus_next()

    def action_send(self) -> None:
        self.submit(self._form.read, {name: entry.value for name, entry in self._inputs.items()})

    def action_copy(self) -> None:
        copy(self, self._link)
