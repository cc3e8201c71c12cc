"""Notice a calculation that uses a guess for something that is still being looked up.

Asked for the price of 27 blankets, a small model may look the price up and, in the same reply,
calculate "1 * 27". The answer "27" then has a source, so the check of figures lets it pass.
"""

import re

from agent.conversation.history import History, Step
from agent.conversation.state import State
from agent.events import Action
from agent.receipt import figures
from agent.small.base import SmallGuard

IN_WORDS = ("2", "0.5", "100")  # no guesses: a task says "double", "half" or "per cent"


class Guesses(SmallGuard):
    name = "guesses"

    def before_request(self, state: State) -> str | None:
        step = state.history.entries[-1]
        if not isinstance(step, Step) or len(step.actions) < 2:
            return None
        calculations, found_a_figure = [], False
        for action, seen in step.results():
            if seen.ok and not action.edited:
                if (tool := state.tools.get(action.tool)) and tool.calculates:
                    calculations.append(action)
                elif re.search(r"\d", seen.text):
                    found_a_figure = True
        for action in calculations if found_a_figure else ():
            if guessed := ", ".join(_guesses(action, state.history)[:10]):
                return (
                    f"Your calculation used {guessed}, which is not in the task or in an "
                    f"observation. If that was a guess, use {action.tool} again, with the figure "
                    "that you found."
                )
        return None


def _guesses(action: Action, history: History) -> list[str]:
    """The figures with no source, in an expression whose other figures have one."""
    expression = " ".join(map(str, action.args.values()))
    expression = re.sub(r"(?:\*\*|\^)\s*[\d.]+", "", expression)  # an exponent is no guess
    missing = figures.unsupported(expression, history)
    if all(figure.text in missing for figure in figures.find(expression)):
        return []
    return [figure for figure in missing if figure not in IN_WORDS]
