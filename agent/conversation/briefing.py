"""What a model is told beside the task. None of it is ever left out to fit the window."""

from dataclasses import dataclass, replace

from agent.backends.base import Message, Request
from agent.react.writing import list_tools
from agent.tool import ToolRegistry


@dataclass
class Briefing:
    """The fields are in the order of the prompt: what changes most often comes last.

    So a change of the date does not make a server read the examples again.
    """

    template: str = ""  # replaces our system prompt and the examples; {tools} lists the tools
    instructions: str = ""  # these end the system prompt
    background: str = ""  # about the place of work, such as its AGENTS.md
    today: str = ""

    def added_to(self, prompt: Request, tools: ToolRegistry) -> Request:
        if self.template:
            listing = list_tools(tools.shown())
            prompt = replace(prompt, system=self.template.replace("{tools}", listing), messages=())
        return replace(prompt, system="\n\n".join(filter(None, (prompt.system, self.instructions))))

    def messages(self) -> tuple[Message, ...]:
        """They stand between the examples and the first task."""
        return tuple(Message("user", text) for text in (self.background, self.today) if text)
