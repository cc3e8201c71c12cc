"""Notice a calculation that was sent beside a look-up, with a guess for what that would find."""

import re
from collections.abc import Iterable

from agent import figures
from agent.history import History, Step

_USUAL = ("2", "0.5", "100")  # a task says these in words: double, half, per cent


def nudge(history: History) -> str | None:
    """The check of figures cannot catch this, as a real tool gave the wrong result."""
    step = history.entries[-1]
    if not isinstance(step, Step) or len(step.actions) < 2:
        return None
    done = [(action, seen) for action, seen in step.results() if seen.ok and not action.edited]
    if not any(action.tool != "calculator" and re.search(r"\d", s.text) for action, s in done):
        return None
    for action, _ in done:
        if action.tool == "calculator" and (guessed := _guessed(action.args.values(), history)):
            return (
                f"Your calculation used {guessed}, which is not in the task or in an observation. "
                "If that was a guess, use calculator again, with the figure that you found."
            )
    return None


def _guessed(args: Iterable[object], history: History) -> str:
    """The figures with no source, in an expression whose other figures have one."""
    expression = re.sub(r"(?:\*\*|\^)\s*[\d.]+", "", " ".join(map(str, args)))  # less exponents
    missing = figures.unsupported(expression, history)
    if all(figure.text in missing for figure in figures.find(expression)):
        return ""
    return ", ".join([figure for figure in missing if figure not in _USUAL][:10])
