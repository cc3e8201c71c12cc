"""How much of its budget a run has spent, for the status line of the app and of the page."""

import math

from agent.conversation.history import Run
from agent.support.text import plural
from tui.present.cards import cost_text, tokens_text

SMALL = "small kit"  # the model gets the help for small ones


def step_of(run: Run) -> int:
    """The step that the run is on, or at which it ended."""
    if run.end:
        return run.end.iterations
    return max(len(run.steps), run.prompt.step if run.prompt else 0)


def steps_text(run: Run) -> str:
    if run.end and run.end.answer is not None:
        return f"done in {plural(step_of(run), 'step')}"
    return f"{'ended at ' * bool(run.end)}step {step_of(run)}/{run.max_iterations}"


def gauge(run: Run, most: int) -> tuple[int, int]:
    """The full and the empty cells of a gauge that has at most this many. An answer ends it."""
    cells = 0 if run.end and run.end.answer is not None else min(run.max_iterations, most)
    full = max(0, min(cells, -(-step_of(run) * cells // max(run.max_iterations, 1))))
    return full, cells - full


def spent(run: Run) -> list[str]:
    """How full the window is, if its size is known; the tokens; and the cost, if there is one."""
    texts = [tokens_text(run.input_tokens + run.output_tokens, run.estimated)]
    if (prompt := run.prompt) and prompt.window:
        texts.insert(0, f"window {math.ceil(100 * prompt.tokens / prompt.window)}%")
    return texts if run.cost == 0 else [*texts, cost_text(run.cost)]
