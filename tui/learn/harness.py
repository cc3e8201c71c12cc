"""The process in which a learner's code runs. It imports nothing of ours.

Each line on stdin is JSON: the arguments of `call`, or null, which asks where the code is now.
Each line on stdout is a print, that place, or a call's result.
"""

import gc
import io
import json
import linecache
import os
import queue
import signal
import sys
import threading
import traceback
from typing import Any

MOST_PRINTED = 20_000  # characters in one call
MOST_QUESTIONS = 20
NAME = "my_agent.py"
CALLS, CHANNEL = os.dup(0), os.dup(1)  # out of the reach of the learner's code


def send(**said: Any) -> None:
    os.write(CHANNEL, json.dumps(said, default=lambda other: {}).encode() + b"\n")


class Screen(io.TextIOBase):
    """Stands in for stdout, stderr and stdin. It answers every question in the same way."""

    def __init__(self, typed: str) -> None:
        self._typed, self._printed = typed, ""
        self.questions: list[str] = []  # for each, what had been printed

    def write(self, text: str) -> int:
        if kept := text[: max(0, MOST_PRINTED - len(self._printed))]:
            self._printed += kept
            send(printed=kept)
        return len(text)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        if len(self.questions) >= MOST_QUESTIONS:
            return ""
        self.questions.append(self._printed[-1000:])
        self.write(f"{self._typed}\n")
        return f"{self._typed}\n"

    def close(self) -> None:
        """`exit()` closes stdin."""


def call(code: str, name: str, argument: str, typed: str) -> None:
    screen: Any = Screen(typed)
    sys.stdin = sys.stdout = sys.stderr = screen
    linecache.cache[NAME] = (len(code), None, code.split("\n"), NAME)
    names: dict[str, Any] = {"__name__": "my_agent", "__file__": os.path.join(sys.argv[1], NAME)}
    try:
        exec(compile(code, NAME, "exec"), names)
        if name not in names:
            raise NameError(f"{NAME} has no `{name}` any more. Put it back.")
        value = names[name](argument) if callable(names[name]) else names[name]
        plain = type(value).__module__ == "builtins"
        returned = repr(value) if plain else f"a {type(value).__name__} object"
        send(value=value, returned=returned[:120], questions=screen.questions)
    except BaseException as error:
        send(error=explained(error))


def explained(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    what = f"{type(error).__name__}: {error}"[:500]
    if isinstance(error, SyntaxError) and error.filename != "<string>":
        frames.append(traceback.FrameSummary(error.filename or "", error.lineno, ""))
        what = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        what = "exit() ended the program. Return the answer instead."
    return f"{what}\n{place(frames)}".strip()


def place(frames: traceback.StackSummary) -> str:
    """The innermost line of the learner's own files, after the one that has called it."""
    own = [f for f in frames if f.filename == NAME or os.path.dirname(f.filename) == sys.argv[1]]
    lines = (f"{os.path.basename(f.filename)}, line {f.lineno}: {f.line}" for f in own[-2:])
    return "\n".join(line[:200] for line in lines)


def stop_here(number: int, frame: Any) -> None:
    """It does not raise, as the learner's `except` could catch that."""
    said = f"Your code has computed for {sys.argv[2]} seconds. Is there an endless loop?"
    send(error=f"{said}\n{place(traceback.extract_stack(frame))}")
    threading.Event().wait()


def listen(calls: queue.SimpleQueue[Any], learners_thread: int) -> None:
    for wanted in map(json.loads, os.fdopen(CALLS)):
        if wanted:
            calls.put(wanted)
        else:
            gc.disable()  # on Python 3.11, a collection can free the frames that are being read
            send(place=place(traceback.extract_stack(sys._current_frames()[learners_thread])))
            gc.enable()
    calls.put(None)


def main() -> None:
    for number in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), number)
    import openai

    openai.OpenAI().chat.completions  # noqa: B018  its slow imports are not the learner's time
    sys.path.insert(0, sys.argv[1])
    sys.dont_write_bytecode = True
    calls = queue.SimpleQueue[Any]()
    threading.Thread(target=listen, args=(calls, threading.get_ident()), daemon=True).start()
    while wanted := calls.get():
        if sys.platform != "win32":  # by CPU time, as the host may be busy
            signal.signal(signal.SIGPROF, stop_here)
            signal.setitimer(signal.ITIMER_PROF, float(sys.argv[2]))
        call(*wanted)


if __name__ == "__main__":
    main()
