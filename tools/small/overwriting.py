"""Hold back a small model's `write_file` that would lose a file's text, or write a placeholder."""

import contextlib
import re
from itertools import pairwise
from pathlib import Path

from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.receipt.ids import sources
from agent.small.base import SmallGuard
from agent.support.files import InputError, read_text
from tools.files.write import WriteFile

LARGEST = 2**20  # bytes of a file that is looked into
TO_ADD = "To add to it, pass append=true."
# To copy a file, the model wants to write content=read_file(...). The grammar allows only a string
# there, so it writes a few punctuation marks, or that call in quotes.
PLACEHOLDER = r"[^\w\s]{1,3}|\W*read_file\(.*"
WRITE_OUT = "No tool ran: content must be the text itself. Write out each line, with \\n after it."


class Overwriting(SmallGuard):
    name = "overwriting"

    def review(self, state: State, reply: ParsedReply) -> str | None:
        for call in reply.calls:
            tool = state.tools.get(call.tool)
            if not isinstance(tool, WriteFile):
                continue
            if _is_placeholder(call.args["content"].strip(), state):
                return WRITE_OUT
            if not call.args.get("append"):
                loss = _loss(_text_of(*tool.targets(call.args)), call.args["content"], state)
                repair = f"No tool ran: in {call.args['path']} that would {loss}"
                if loss and not any(s.repair and s.repair.text == repair for s in state.steps):
                    return repair
        return None


def _is_placeholder(content: str, state: State) -> bool:
    """Whether it stands for an earlier observation, and is not text that the model was given."""
    if not (re.fullmatch(PLACEHOLDER, content) and any(step.observations for step in state.steps)):
        return False
    as_a_word = rf"(?<![^\s'\"`]){re.escape(content)}(?![\w/])"  # so not a sentence's full stop
    return not any(re.search(as_a_word, text) for text, _ in sources(state))


def _text_of(file: Path | None = None) -> str:
    with contextlib.suppress(InputError):
        return read_text(file, LARGEST) if file and file.is_file() else ""
    return ""


def _loss(old: str, new: str, state: State) -> str:
    lines = [line.strip() for line in old.split("\n") if line.strip()]
    lost = [line for line in lines if line not in new]
    if lost and not any(lost[0] in text for text, _ in sources(state)):
        return f"delete what is there now. {TO_ADD} To change a part, read the file first."
    for line in new.split("\n"):
        if line.strip() not in lines and any(a in line and b in line for a, b in pairwise(lines)):
            return "join the lines. Write \\n between them, or use edit_file."
    if len(lost) > max(1, len(lines) / 2):
        return f"delete most lines. {TO_ADD} To change a part, use edit_file."
    return ""
