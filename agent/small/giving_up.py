"""An answer that gives up before a fitting tool was tried goes back once, and is then marked."""

from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.react.writing import signature
from agent.small.base import SmallGuard, once_then_marked, pressable
from agent.small.fitting import fitting
from agent.small.references import missing
from agent.small.wording import gives_up

TOO_SOON = "Do not give up yet."
ECHO = "That was my message, and not an answer. Go on with the task."


class GivingUp(SmallGuard):
    name = "giving_up"

    def before_request(self, state: State) -> None:
        repair = state.steps[-1].repair if state.steps else None
        state.model.limits.must_act |= bool(repair and repair.text.startswith(TOO_SOON))

    def review(self, state: State, reply: ParsedReply) -> ParsedReply | None:
        if not reply.answer:
            return None
        if any(step.repair and step.repair.text[:60] in reply.answer for step in state.steps):
            return once_then_marked(state, reply, ECHO, "It only repeats a message of ours.")
        if not gives_up(reply.answer):
            return None
        tools = fitting(state.history.run.question, state.tools.known())
        allowed = pressable(state, reply.answer)
        if tools and tools[0] not in allowed:
            return None  # it asks before it changes something, as it should
        tools = [tool for tool in tools if tool in allowed]
        results = [result for step in state.steps for result in step.results()]
        tried = {action.tool for action, _ in results}
        if not tools or any(t.name in tried for t in tools) or any(s.denied for _, s in results):
            return None
        if results and missing(tools[0], state):  # it looked for an id, and there was none
            return None
        repair = f"{TOO_SOON} You have not tried {' or '.join(map(signature, tools))}."
        doubt = f"It gave up without trying {' or '.join(tool.name for tool in tools)}."
        return once_then_marked(state, reply, repair, doubt)
