"""Think: ask the model for one reply, and work out what it means.

A model remembers nothing, so each request holds the whole conversation.
`react/prompt.py` shows how that is written.
"""

from dataclasses import replace

from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.events import Events
from agent.model.reply import RawReply
from agent.react.parsing.parser import parse_without_cut

# A model that has written an Action goes on to make up its Observation.
# The server stops writing at this text, so that a real tool can answer.
STOP_SEQUENCE = "\nObservation:"


async def think(state: State) -> Events:
    model, tools = state.model, state.tools

    # Build the request: the prompt, the task and every step so far.
    # The window writes it with `prompt.py`, and makes it fit the model.
    window = model.window(state.history)
    request = window.request(tools, state.briefing)
    if model.needs_stop_sequence and "stop" not in state.without:
        request = replace(request, stop=(STOP_SEQUENCE,))
    for event in window.events_for(state.step, request):
        yield event

    # Ask the model, and pass its words on as they come.
    raw = state.raw = RawReply(state.step, request, model.protocol)
    async for piece in state.receive(model.backend.complete(request)):
        for delta in raw.add(piece):
            yield delta
    state.reply = parse(raw, state)


def parse(raw: RawReply, state: State) -> ParsedReply:
    """Find the Thought, and the Actions or the Final Answer."""
    # A model with native tool calling sends its calls beside the text.
    reply = state.model.protocol.parse(raw.text, raw.calls, state.tools)

    # Some servers ignore the stop sequence, so the parser has also cut
    # off any Observation that the model wrote. `--without stop` turns
    # both off, to show what the model would have made up.
    if reply.cut and "stop" in state.without:
        return parse_without_cut(raw.text, reply, state.tools)
    return reply
