"""Have the answer be a value of some type. One of the wrong shape goes back as a repair."""

import re
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from agent.calling.arguments import name_of
from agent.calling.schema import cleaned
from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.guards.base import Guard
from agent.support.text import as_json, clip


class Output(Guard):
    def __init__(self, kind: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
            self._schema = as_json(cleaned(self._adapter.json_schema()))
        except PydanticUserError:
            raise TypeError(
                f"output={kind!r} has no form in JSON. Use a dataclass or a pydantic model."
            ) from None
        self.value: Any = None

    def before_request(self, state: State) -> str | None:
        asked = f"Your final answer must be one JSON value, alone, of this schema: {self._schema}"
        return None if state.steps else asked

    def review(self, state: State, reply: ParsedReply) -> str | None:
        if reply.answer is None:
            return None
        fenced = re.search(r"(?s)```(?:json)?\s*\n(.*)```\s*$", reply.answer)
        text = (fenced[1] if fenced else reply.answer).strip()
        problems = []
        for attempt in (text, as_json(text)):  # a text, a date or a choice may lack its quotes
            try:
                self.value = self._adapter.validate_json(attempt)
            except ValidationError as error:
                problems.append("; ".join(map(_fault, error.errors()[:5])))
            else:
                return None
        return f"Your answer has the wrong shape: {problems[0]}. Send JSON of {self._schema}"


def _fault(fault: Any) -> str:
    where = f"in {name_of(fault['loc'])}, " if fault["loc"] else ""
    return where + clip(fault["msg"], 200)
