"""Have the embedded engine write only a well-formed reply, with only ids that were seen."""

from agent.conversation.state import State
from agent.small.base import SmallGuard, pressable
from agent.small.gbnf import reply_grammar
from agent.small.prompts import plain
from agent.small.references import ids, seen_ids


class Grammar(SmallGuard):
    name = "grammar"

    def before_request(self, state: State) -> None:
        limits = state.model.limits
        if not state.model.info.grammar:
            return
        offered = pressable(state) if limits.must_act else state.tools.known()
        usable = [tool for tool in offered if tool not in limits.left_out]
        if state.steps and state.step == state.history.run.max_iterations:
            usable = []  # only the answer is left
        # An observation may tell the model of a parameter, as in "read on with line=200".
        told = "".join(seen.text for step in state.steps[-1:] for _, seen in step.results())
        usable = [plain(t, [name for name in t.advanced if f"{name}=" in told]) for t in usable]
        checked = "arguments" not in state.without
        tools = {t: {id.name: seen_ids(id, t, state) for id in ids(t) if checked} for t in usable}
        # A chat model also stops by itself, as its turn ends. `--without stop` lifts that too.
        runs_on = "stop" in state.without
        limits.grammar = reply_grammar(tools, must_act=limits.must_act, runs_on=runs_on)
