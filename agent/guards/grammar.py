"""Have the embedded engine write only a well-formed reply, with only ids that were seen.

A small model is always held to that. Any other is, once a reply of its has gone back.
"""

from agent.guards.base import Guard
from agent.react.grammar import reply_grammar
from agent.references import ids, seen_ids
from agent.state import State


class Grammar(Guard):
    """It comes after the guards that set the other `limits`."""

    name = "grammar"

    def before_request(self, state: State) -> None:
        info, limits = state.model.info, state.model.limits
        went_back = bool(state.steps and state.steps[-1].repair)
        # A chat model also stops by itself, as its turn ends. `--without stop` lifts that too.
        runs_on = "stop" in state.without
        if not (info.grammar and (info.small or went_back or runs_on)):
            return
        usable = [tool for tool in state.tools.known() if tool not in limits.left_out]
        if state.steps and state.step == state.history.run.max_iterations:
            usable = []  # only the answer is left
        checked = "arguments" not in state.without
        tools = {t: {id.name: seen_ids(id, t, state) for id in ids(t) if checked} for t in usable}
        limits.grammar = reply_grammar(tools, must_act=limits.must_act, runs_on=runs_on)
