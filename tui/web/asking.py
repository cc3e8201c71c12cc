"""The question or the form that a run waits at, and the page's answer to it.

Each has a number, so that a late click in one tab cannot answer the next one.
"""

import asyncio
import html
import json
from collections.abc import Callable
from typing import Any

from agent import Tool
from agent.calling.arguments import ArgumentError
from agent.files import InputError
from agent.react import read_arguments, signature
from agent.text import encodable
from tools.host import Form
from tui.session.controller import NotNow
from tui.session.pausing.questions import Answer, Question
from tui.web.markup import diff_html, shown

Entries = dict[str, Any]


class Asking:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._questions = self._forms = 0
        self._question: tuple[Question, asyncio.Future[Answer]] | None = None
        self._form: tuple[Form, asyncio.Future[Entries | None]] | None = None

    async def ask(self, question: Question) -> Answer:
        self._questions += 1
        self._question = question, asyncio.get_running_loop().create_future()
        self._changed()
        try:
            return await self._question[1]
        finally:
            self._question = None
            self._changed()

    async def fill(self, form: Form) -> Entries | None:
        self._forms += 1
        self._form = form, asyncio.get_running_loop().create_future()
        self._changed()
        try:
            return await self._form[1]
        finally:
            self._form = None
            self._changed()

    def state(self) -> dict[str, object]:
        return {
            "question": self._question and {"id": self._questions, **_question(self._question[0])},
            "form": self._form and {"id": self._forms, **_form(self._form[0])},
        }

    # What the page calls

    async def decide(self, question: int, verdict: str, note: str) -> None:
        """For "supply" the note is the observation, and for "edit" the new arguments."""
        if not self._question or question != self._questions or self._question[1].done():
            raise NotNow("That question has already been answered.")
        (asked, answer), note = self._question, encodable(note).strip()
        match verdict:
            case "allow" | "always" | "like_this" | "auto" | "run_on":
                answer.set_result(Answer(verdict, hint=note))
            case "deny" | "supply":
                answer.set_result(Answer(verdict, note))
            case "edit" if asked.tool:
                answer.set_result(Answer(args=arguments_of(asked.tool, note)))
            case _:
                known = "allow, always, like_this, auto, run_on, deny, supply, or edit for a call"
                raise InputError(f"The verdict must be {known}.")

    async def send_form(self, form: int, entries: Entries) -> None:
        asked, result = self._open_form(form)
        texts = {field.name: encodable(str(entries.get(field.name, ""))) for field in asked.fields}
        try:
            result.set_result(asked.read(texts))
        except ValueError as error:
            raise InputError(str(error)) from None

    async def decline_form(self, form: int) -> None:
        self._open_form(form)[1].set_result(None)

    def _open_form(self, id: int) -> tuple[Form, asyncio.Future[Entries | None]]:
        if not self._form or id != self._forms or self._form[1].done():
            raise NotNow("That form has already been answered.")
        return self._form


def arguments_of(tool: Tool, text: str) -> dict[str, Any]:
    try:
        return read_arguments(tool, text)
    except ArgumentError as error:
        raise InputError(f"{str(error).rstrip('.')}. The tool is `{signature(tool)}`.") from None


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
