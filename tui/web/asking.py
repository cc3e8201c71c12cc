"""The questions and the forms that a run waits at, and the page's answers to them.

Each has a number, so that a late click in one tab cannot answer the next one.
"""

import asyncio
import html
import itertools
from typing import Any

from agent.support.files import InputError
from agent.support.text import encodable
from tools.host import Form
from tui.session.controller import NotNow
from tui.session.frontend import Frontend
from tui.session.pausing.questions import Answer, Edit, Question, edit_call
from tui.web.markup import diff_html, shown


class Asking(Frontend):
    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._open: dict[int, tuple[Question | Form, asyncio.Future[Any]]] = {}

    async def ask(self, asked: Question | Form) -> Any:
        number, reply = next(self._numbers), asyncio.Future[Any]()
        self._open[number] = asked, reply
        self.show_state()
        try:
            return await reply
        finally:
            del self._open[number]
            asyncio.get_running_loop().call_soon(self.show_state)  # it may turn auto mode on

    async def fill(self, form: Form) -> Any:
        return await self.ask(form)

    def waiting(self) -> dict[str, object]:
        state: dict[str, object] = {"question": None, "form": None}
        for id, (asked, _) in self._open.items():
            if isinstance(asked, Form):
                texts = {"title": shown(asked.title), "message": shown(asked.message)}
                state["form"] = {"id": id, **texts, "fields": list(map(vars, asked.fields))}
            else:
                state["question"] = {"id": id, **_question(asked)}
        return state

    def _still_open(self, number: int, kind: type) -> tuple[Any, asyncio.Future[Any]]:
        asked, reply = self._open.get(number, (None, None))
        if not (reply and isinstance(asked, kind)) or reply.done():
            raise NotNow(f"That {kind.__name__.lower()} has already been answered.")
        return asked, reply

    # What the page calls

    async def decide(self, question: int, verdict: str, note: str) -> None:
        """For "supply" the note is the observation, and for "edit" the edited text."""
        asked, reply = self._still_open(question, Question)
        match verdict:
            case "allow" | "always" | "like_this" | "auto" | "run_on":
                reply.set_result(Answer(verdict, hint=note.strip()))
            case "deny" | "supply":
                reply.set_result(Answer(verdict, note.strip()))
            case "edit" if asked.tool:
                reply.set_result(Answer(args=edit_call(asked.tool, asked.action.args).read(note)))
            case _:
                known = "allow, always, like_this, auto, run_on, deny, supply, or edit for a call"
                raise InputError(f"The verdict must be {known}.")

    async def send_form(self, form: int, entries: dict[str, Any]) -> None:
        asked, reply = self._still_open(form, Form)
        texts = {field.name: encodable(str(entries.get(field.name, ""))) for field in asked.fields}
        reply.set_result(asked.read(texts))

    async def decline_form(self, form: int) -> None:
        self._still_open(form, Form)[1].set_result(None)


def editor_for(edit: Edit) -> dict[str, str]:
    return {"title": shown(edit.title), "text": edit.text, "hint": shown(edit.hint)}


def _question(question: Question) -> dict[str, object]:
    names = "approval", "breakpoint", "title", "preview", "command", "always", "warnings", "auto"
    draw = diff_html if question.preview.startswith("--- ") else html.escape
    fields = {name: getattr(question, name) for name in names} | {"html": draw(question.preview)}
    if question.action and question.tool:
        fields["edit"] = editor_for(edit_call(question.tool, question.action.args))
    return fields
