"""You are the model: read the request, and write the reply."""

import asyncio
import re

from textual.app import ComposeResult
from textual.containers import Vertical

from agent import ToolRegistry
from agent.backends import Request
from agent.react.parsing.loose import UNNAMED
from agent.react.writing import signature
from tui.app.widgets.editor import Editor
from tui.app.widgets.line import Line, Part
from tui.app.widgets.panel import Panel
from tui.present.cards import Card
from tui.present.inspection import examples_card, examples_in, message_card

ANSWER = "Final Answer: "


class ReplyEditor(Editor):
    def __init__(self, tools: ToolRegistry) -> None:
        super().__init__("Thought: ")
        self.tools = tools

    @property
    def _line(self) -> str:
        row, column = self.cursor_location
        return self.document[row][:column]

    def hint(self) -> list[Part]:
        if names := self._names():
            return [(" tab: ", "quiet"), ("  ".join(names), "action")]
        if (call := re.match(r"Action: *([\w-]+)\(", self._line)) and call[1] in self.tools:
            return [(f" {signature(self.tools[call[1]])}", "action")]
        return [(" Think, press enter, then write an Action. ^f writes the Final Answer.", "quiet")]

    def _names(self) -> list[str]:
        typed = re.fullmatch(r"Action: *([\w-]*)", self._line)
        return [tool.name for tool in self.tools if typed and tool.name.startswith(typed[1])]

    def handle(self, key: str) -> bool:
        row, _ = self.cursor_location
        if key == "tab" and self._line.startswith("Action:"):  # elsewhere it goes to the cards
            self._complete()
        elif key == "ctrl+f":
            if self._line.strip() in ("Action:", "Thought:"):
                self.replace(ANSWER, (row, 0), self.cursor_location)
            else:
                self.insert(f"\n{ANSWER}")
        elif key == "enter" and not re.search(r"(?im)^\s*(action|final answer) *:", self.whole):
            self.insert("\nAction: ")
        else:
            return super().handle(key)
        return True

    def _complete(self) -> None:
        """Finish the tool's name, and then add its parameters one by one."""
        row, _ = self.cursor_location
        if names := self._names():
            self.replace(f"Action: {names[0]}()", (row, 0), self.cursor_location)
        line = self.document[row]
        call = re.fullmatch(r"Action: *([\w-]+)\((.*)\)", line)
        if not call or call[1] not in self.tools:
            return
        properties = self.tools[call[1]].parameters.get("properties") or {}
        name = next((name for name in properties if f"{name}=" not in call[2]), None)
        if name:
            entry = properties[name]
            quotes = '""' if isinstance(entry, dict) and entry.get("type") == "string" else ""
            label = f"{name}=" * (name != UNNAMED)
            added = f"{', ' * bool(call[2])}{label}{quotes}"
            self.insert(added, (row, len(line) - 1))
            self.move_cursor((row, len(line) - 1 + len(added) - bool(quotes)))


class HumanPane(Vertical):
    """It stands under the cards, in the place of the task input."""

    KEYS = [("enter", "send"), ("tab", "complete"), ("^f", "answer"), ("pgup", "scroll")]

    def __init__(self, tools: ToolRegistry, request: Request) -> None:
        super().__init__()
        self.request = Panel(_cards(request))
        self.editor = ReplyEditor(tools)
        self._hint = Line(*self.editor.hint())
        self.reply = asyncio.Future[str]()
        self.display = False  # until the screen has made room

    def compose(self) -> ComposeResult:
        title = (" You are the model", "text bold"), ("  below is all that it would see", "quiet")
        yield from (Line(*title, id="title"), self.request, self._hint, self.editor)

    def on_text_area_selection_changed(self) -> None:
        self._hint.show(*self.editor.hint())

    def on_editor_sent(self, event: Editor.Sent) -> None:
        event.stop()
        if not self.reply.done():
            self.reply.set_result(event.text)


def _cards(request: Request) -> list[Card]:
    messages = [message.as_data for message in request.messages]
    examples = examples_in(messages)
    replied = max((at for at, m in enumerate(messages) if m["role"] == "assistant"), default=-1)
    cards = [message_card({"role": "system", "content": request.system}, replied < examples)]
    cards += [examples_card(messages[:examples])] if examples else []
    return cards + [
        message_card(m, at > replied) for at, m in enumerate(messages) if at >= examples
    ]
