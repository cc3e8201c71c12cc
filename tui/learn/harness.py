"""The process in which a learner's code runs. It imports nothing of ours.

Each line on stdin is a call to make, as JSON. Each line on stdout is a print or a result.
"""

import io
import json
import os
import sys
import traceback
from typing import Any, TextIO

MOST_PRINTED = 20_000  # characters in one call
MOST_QUESTIONS = 20
NAME = "my_agent.py"


class Screen(io.TextIOBase):
    """Stands in for stdout, stderr and stdin. It answers every question in the same way."""

    def __init__(self, channel: TextIO, typed: str) -> None:
        self._channel, self._typed, self._printed = channel, typed, ""
        self.questions: list[str] = []  # for each, what had been printed

    def write(self, text: str) -> int:
        if kept := text[: max(0, MOST_PRINTED - len(self._printed))]:
            self._printed += kept
            print(json.dumps({"printed": kept}), file=self._channel, flush=True)
        return len(text)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        if len(self.questions) >= MOST_QUESTIONS:
            return ""
        self.questions.append(self._printed[-1000:])
        self.write(f"{self._typed}\n")
        return f"{self._typed}\n"

    def close(self) -> None:
        """`exit()` closes stdin."""


def call(code: str, name: str, argument: str) -> dict[str, Any]:
    try:
        names: dict[str, Any] = {
            "__name__": "my_agent",
            "__file__": os.path.join(sys.path[0], NAME),
        }
        exec(compile(code, NAME, "exec"), names)
        if name not in names:
            return {"error": f"{NAME} has no `{name}` any more. Put it back."}
        value = names[name](argument) if callable(names[name]) else names[name]
        plain = json.loads(json.dumps(value, default=lambda other: {"repr": repr(other)}))
        return {"value": plain, "type": type(value).__name__}
    except BaseException as error:
        return {"error": explained(error, code.split("\n"))}


def explained(error: BaseException, lines: list[str]) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    numbers = [frame.lineno for frame in frames if frame.filename == NAME]
    what = f"{type(error).__name__}: {error}"[:500]
    if isinstance(error, SyntaxError) and error.filename == NAME:
        numbers, what = [error.lineno], f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        what = "exit() ended the program. Return the answer instead."
    if not (numbers and (number := numbers[-1]) and number <= len(lines)):
        return what
    return f"{what}\n{NAME}, line {number}: {lines[number - 1].strip()[:200]}"


def main() -> None:
    calls, channel = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    for number in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), number)
    import openai

    openai.OpenAI().chat.completions  # noqa: B018  its slow imports are not the learner's time
    sys.path.insert(0, sys.argv[1])
    sys.dont_write_bytecode = True
    print("{}", file=channel, flush=True)
    for wanted in map(json.loads, calls):
        os.chdir(wanted["folder"])
        screen: Any = Screen(channel, wanted["typed"])
        sys.stdin = sys.stdout = sys.stderr = screen
        result = call(wanted["code"], wanted["name"], wanted["argument"])
        os.chdir(sys.path[0])  # Windows cannot delete a folder that is in use
        print(json.dumps(result | {"questions": screen.questions}), file=channel, flush=True)


if __name__ == "__main__":
    main()
