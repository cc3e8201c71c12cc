"""A form that an MCP server, a prompt or a sign-in needs filled in."""

from textual.containers import VerticalScroll
from textual.content import Content
from textual.events import Resize
from textual.widget import Widget
from textual.widgets import Input, Static

from tools.host import Form
from tui.app.screens.dialog import Box
from tui.app.widgets.line import copy
from tui.present.safe import inert


class FormScreen(Box):
    # With no fields it is an approval, which a key meant for the task must not give.
    BINDINGS = [
        ("ctrl+s", "send"),
        ("ctrl+y", "copy"),
        ("down", "app.focus_next"),
        ("up", "app.focus_previous"),
    ]
    AUTO_FOCUS = "Input, VerticalScroll"

    def __init__(self, form: Form) -> None:
        self._form, self._inputs, rows = form, dict[str, Input](), list[Widget]()
        if form.message:
            rows.append(Static(Content(inert(form.message)), id="message"))
        for field in form.fields:
            entry = Input(inert(field.default), password=field.secret, compact=True)
            self._inputs[field.name], entry.cursor_blink = entry, False
            label = (inert(field.label), "bold $foreground")
            rows += [Static(Content.assemble(label, "  ", inert(field.hint))), entry]
        super().__init__(form.title, VerticalScroll(*rows, can_focus=not form.fields))
        self._link = next((word for word in form.message.split() if "://" in word), "")
        keys = [("enter", "next"), ("^s", "send")]
        if len(form.fields) < 2:
            keys = [("enter", "send")] if form.fields else [("^s", "accept")]
        self.KEYS = [*keys, *[("^y", "copy the link")] * bool(self._link), ("esc", "decline")]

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
