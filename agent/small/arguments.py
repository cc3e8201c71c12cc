"""Hold back a call whose id or name came from nowhere, and say which tools could supply it.

A guessed id may well exist. The call then succeeds, and gives somebody else's data.
"""

from agent.conversation.protocol import ParsedReply, ToolCall
from agent.conversation.state import State
from agent.react.writing import literal, signature
from agent.receipt.ids import has_source
from agent.small.base import SmallGuard
from agent.small.references import references, suppliers
from agent.support.text import clip


class Arguments(SmallGuard):
    name = "arguments"

    def review(self, state: State, reply: ParsedReply) -> str | None:
        return next(filter(None, (_objection(call, state) for call in reply.calls)), None)


def _objection(call: ToolCall, state: State) -> str | None:
    tool = state.tools[call.tool]
    for reference in references(tool):
        value = call.args.get(reference.name)
        if has_source(value, reference.schema, tool, state, whole=reference.is_id):
            continue
        found = suppliers(reference, state)[:2]
        guess = f"{reference.name}={clip(literal(value), 80)}"
        problem = f"No tool ran: {guess} is not in the task or in an observation."
        # A name may be a translation, or common knowledge. So a model may insist on it.
        said = any(step.repair and step.repair.text.startswith(problem) for step in state.steps)
        if found and (reference.is_id or not said):
            return f"{problem} Get it from a tool first: {' or '.join(map(signature, found))}."
        if reference.is_id:
            return f"{problem} Do not guess. Find it with a tool, or say that you need it."
    return None
