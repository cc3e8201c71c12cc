"""The `remember` tool, and the Markdown file in which facts last between conversations."""

from pathlib import Path
from typing import Any

from agent.keys import redact
from agent.support.files import InputError, read_text, trying_to
from agent.tool import Tool, ToolError
from tools.workspace.saving import locked, save

LONGEST_FACT = 300  # characters
LONGEST = 20_000  # characters of the whole file, which every conversation has to read


class Remember(Tool):
    name = "remember"
    description = "Keep a fact for later conversations, if the user asks you to."
    source = "built-in"
    changes = True

    def __init__(self, file: Path) -> None:
        self.file = file

    def preview(self, args: dict[str, Any]) -> str:
        return f"Every later conversation will be told:\n{_line(args['fact'])}"

    def run(self, fact: str) -> str:
        if not fact.strip() or len(fact) > LONGEST_FACT:
            raise ToolError(f"give one fact, in at most {LONGEST_FACT} characters.")
        with trying_to(f"write {self.file}"):
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with locked(self.file.parent):
                known = self.read()
                if _line(fact) not in known.split("\n"):
                    self.write(f"{known}\n{_line(fact)}")
        return "It is remembered."

    def read(self) -> str:
        return read_text(self.file, 2**20).strip() if self.file.is_file() else ""

    def write(self, text: str) -> None:
        if len(text) > LONGEST:
            raise InputError(f"The memory holds {LONGEST:,} characters. Shorten {self.file}.")
        with trying_to(f"write {self.file}"):
            self.file.parent.mkdir(parents=True, exist_ok=True)
            save(self.file, f"{text.strip()}\n".encode("utf-8", "replace"), 0o600)


def _line(fact: str) -> str:
    return redact(f"- {' '.join(fact.split())}")
