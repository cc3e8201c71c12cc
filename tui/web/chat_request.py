"""Read a request to /v1/chat/completions."""

import re
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from agent.files import InputError
from agent.text import encodable
from tui.session.answering import Asked
from tui.session.controller import LONGEST_TASK
from tui.session.typed.attachments import MOST_IMAGES, Attached

MOST_MESSAGES = 10_000
_OUR_LINK = r"\n\nTrace: \S+\s*\Z"


class _Image(BaseModel):
    url: str = Field(pattern=r"^data:image/[\w.+-]+;base64,")  # we fetch nothing for a client


class _Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: _Image | None = None


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: list[_Part] | str | None = None

    @property
    def parts(self) -> list[_Part]:
        if isinstance(self.content, list):
            return self.content
        return [_Part(type="text", text=self.content or "")]

    @property
    def text(self) -> str:
        return encodable("\n".join(part.text for part in self.parts if part.text))


class ChatRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are passed over."""

    model: str = ""
    messages: list[_Message] = Field(min_length=1, max_length=MOST_MESSAGES)
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None

    def asked(self) -> Asked:
        instructions, earlier, said = [], [], list[str]()
        for message in self.messages:
            if message.role in ("system", "developer"):
                instructions.append(message.text)
            elif message.role == "user":
                said.append(message.text)
            elif message.role == "assistant" and message.text:
                earlier.append(("\n\n".join(said) or "Hello.", re.sub(_OUR_LINK, "", message.text)))
                said = []
        if not (task := "\n\n".join(said).strip()):
            raise InputError("The messages must end with the user's task, as text.")
        images = [part.image_url.url for part in self.messages[-1].parts if part.image_url]
        if len(images) > MOST_IMAGES:
            raise InputError(f"A task may have {MOST_IMAGES} images. Send fewer.")
        attached = Attached(task[LONGEST_TASK:], tuple(images))
        return Asked(task[:LONGEST_TASK], attached, earlier, "\n\n".join(instructions))


def read(data: Any) -> ChatRequest:
    try:
        return ChatRequest.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"][:3])) or "the request, which must be a JSON object"
        raise InputError(f"In {where}: {fault['msg']}.") from None
