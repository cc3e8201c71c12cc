"""The question or the form that a run waits at, and the page's answer to it.

Each has a number, so that a late click in one tab cannot answer the next one.
"""

import asyncio
import html
import json
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from agent.react import read_arguments, signature
from agent.support.files import InputError
from agent.support.text import encodable
from tools.host import Form
from tui.session.controller import NotNow
from tui.session.pausing.questions import Answer, Question
from tui.web.markup import diff_html, shown

Entries = dict[str, Any]
Asked = TypeVar("Asked")
Reply = TypeVar("Reply")


class _Waiting(Generic[Asked, Reply]):
    def __init__(self, name: str, changed: Callable[[], None]) -> None:
        self._name, self._changed = name, changed
        self.number = 0
        self.asked: Asked | None = None

    async def ask(self, asked: Asked) -> Reply:
        self.number, self.asked, self.reply = self.number + 1, asked, asyncio.Future[Reply]()
        self._changed()
        try:
            return await self.reply
        finally:
            self.asked = None
            self._changed()

    def still_open(self, number: int) -> Asked:
        if self.asked is None or number != self.number or self.reply.done():
            raise NotNow(f"That {self._name} has already been answered.")
        return self.asked


class Asking:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.question = _Waiting[Question, Answer]("question", changed)
        self.form = _Waiting[Form, Entries | None]("form", changed)

    def state(self) -> dict[str, object]:
        question, form = self.question, self.form
        return {
            "question": question.asked and {"id": question.number, **_question(question.asked)},
            "form": form.asked and {"id": form.number, **_form(form.asked)},
        }

    # What the page calls

    async def decide(self, question: int, verdict: str, note: str) -> None:
        """For "supply" the note is the observation, and for "edit" the new arguments."""
        tool, note = self.question.still_open(question).tool, encodable(note).strip()
        match verdict:
            case "allow" | "always" | "like_this" | "auto" | "run_on":
                answer = Answer(verdict, hint=note)
            case "deny" | "supply":
                answer = Answer(verdict, note)
            case "edit" if tool:
                answer = Answer(args=read(partial(read_arguments, tool), note, signature(tool)))
            case _:
                known = "allow, always, like_this, auto, run_on, deny, supply, or edit for a call"
                raise InputError(f"The verdict must be {known}.")
        self.question.reply.set_result(answer)

    async def send_form(self, form: int, entries: Entries) -> None:
        asked = self.form.still_open(form)
        texts = {field.name: encodable(str(entries.get(field.name, ""))) for field in asked.fields}
        self.form.reply.set_result(read(asked.read, texts))

    async def decline_form(self, form: int) -> None:
        self.form.still_open(form)
        self.form.reply.set_result(None)


def read(reader: Callable[[Asked], Reply], typed: Asked, tool: str = "") -> Reply:
    """What the reader will not take is bad input. `tool` is the signature that it has to fit."""
    try:
        return reader(typed)
    except ValueError as error:
        why = f"{str(error).rstrip('.')}. The tool is `{tool}`." if tool else str(error)
        raise InputError(why) from None


def _question(question: Question) -> dict[str, object]:
    names = "approval", "breakpoint", "title", "preview", "command", "always", "warnings", "auto"
    draw = diff_html if question.preview.startswith("--- ") else html.escape
    fields = {name: getattr(question, name) for name in names} | {"html": draw(question.preview)}
    if question.action and question.tool:
        arguments = json.dumps(question.action.args, ensure_ascii=False)
        fields |= {"arguments": arguments, "signature": shown(signature(question.tool))}
    return fields


def _form(form: Form) -> dict[str, object]:
    fields = list(map(vars, form.fields))
    return {"title": shown(form.title), "message": shown(form.message), "fields": fields}
