"""Ask again when a request fails, or when its reply shows that the request was at fault.

This wraps `think` from outside. However many requests it takes, the loop sees one reply.
"""

import asyncio
from dataclasses import replace

from agent.backends.base import BackendError, Overflow, ToolsRefused, Transient
from agent.conversation.protocol import RAN_AWAY, ParsedReply
from agent.conversation.state import Phase, State
from agent.events import Events, Notice, Reply
from agent.model.model import Model
from agent.model.native import is_react
from agent.model.reply import RawReply
from agent.support.text import encodable

WAITS = (0.5, 2.0, 5.0)  # seconds before each retry, unless the server names a time
LONGEST_WAIT = 120.0
MOST_SHORTENINGS = 3
MOST_CALLS = 64
CUT_OFF = "Your reply was cut off by the token limit, so no tool ran. Send a shorter one."
MALFORMED = "No tool ran, as your call could not be read ({}). Send it again."
DROPPED = "The server seems to ignore native tools"


async def with_retries(think: Phase, state: State) -> Events:
    model, step = state.model, state.step
    failures: list[BackendError] = []
    model.stop_sequence_hurts, shortenings = False, 0
    while True:
        if spent := state.budget.spent_for_good(state.history.run):  # by the tries so far
            raise spent
        try:
            state.raw = None
            async for event in state.track(think(state)):
                yield event
        except BackendError as error:
            if failed := state.raw:
                failed.unpaid = False
                if error.spent or failed.text or failed.reasoning:
                    yield failed.usage(model.window(state.history).tokens, model.info)
            elif failures and isinstance(failures[-1], Overflow):
                raise failures[-1] from None  # nothing fits: its words are surer than our guess
            blind = "image" in str(error).lower() or type(error) is BackendError
            if blind and state.raw and model.leave_out_images(state.raw.request):
                yield Notice(step, f"{error} Asking again without the tools' images.", "retry")
                continue
            if not isinstance(error, Transient | ToolsRefused | Overflow):
                raise
            failures.append(error)
            text, wait = _recover(model, failures)
            yield Notice(step, text, "retry")
            await state.clock.wait(asyncio.sleep(wait))
            await model.describe(state.clock)  # a server that was starting can now say what it is
            continue

        assert state.raw
        raw, reply, window = state.raw, state.reply, model.window(state.history)
        yield (usage := raw.usage(window.tokens, model.info))
        nearly_full = raw.done.tokens and window.calibrate(raw.done.tokens.input)
        dropped = model.dropped_tools(raw)
        # A free server may cut a long request in silence. A paid one refuses it.
        if nearly_full and shortenings < MOST_SHORTENINGS and not usage.cost:
            shortenings += 1
            again = "The server may have cut the request. Shortening it."
        elif raw.request.stop and raw.done.finish == "stop" and (reply.unfinished or not raw.text):
            model.stop_sequence_hurts = True
            again = "The stop sequence cut the reply short. Asking again."
        elif dropped and model.may_switch_protocol and not (reply.calls or is_react(raw.text)):
            model.native_works = False
            again = f"{DROPPED}: using text ReAct."
        else:
            break
        yield Notice(step, again, "retry")

    state.reply = _usable(reply, raw)
    calls = tuple({k: encodable(v) for k, v in vars(call).items()} for call in raw.calls)
    yield Reply(step, raw.text.removesuffix(reply.cut), reply.cut, calls, raw.done.state)
    if notice := _leave_native_calls(model, raw, reply, dropped):
        yield notice


def _recover(model: Model, failures: list[BackendError]) -> tuple[str, float]:
    """What to tell the person and how long to wait. Raises if asking again cannot help."""
    error = failures[-1]
    tries = sum(type(failure) is type(error) for failure in failures)
    if tries > len(WAITS):
        raise error
    if isinstance(error, Transient):
        wait = WAITS[tries - 1] if error.wait is None else error.wait
        if wait > LONGEST_WAIT:
            raise BackendError(f"{str(error).rstrip('.')} (it asks for a wait of {wait:.0f} s).")
        return f"{error} Retry {tries} of {len(WAITS)} in {wait:g} s.", wait
    cause = str(error).rsplit(": ", 1)[0]  # with the server's words, and without the fix
    if isinstance(error, Overflow):
        model.learn_from(error)
        return f"{cause}: asking with a shorter one.", 0
    if not model.may_switch_protocol or model.native_works is False:
        raise error
    model.native_works = False
    return f"{cause}: using text ReAct.", 0


def _leave_native_calls(
    model: Model, raw: RawReply, reply: ParsedReply, dropped: bool
) -> Notice | None:
    """Change to text ReAct for later steps, if this reply shows that native calls do not work."""
    wrote_text = raw.request.tools and reply.calls and not (raw.calls or model.native_works)
    if not (dropped or (wrote_text and model.may_switch_protocol)):
        return None
    model.native_works = False
    if model.may_switch_protocol:
        return Notice(raw.step, "The model writes ReAct as text: using that.", "protocol")
    return Notice(raw.step, f"{DROPPED}: try --protocol text.", "warning")


def _usable(reply: ParsedReply, raw: RawReply) -> ParsedReply:
    """The reply with the model's reasoning as its thought, or a repair if it must not run."""
    thought = "\n\n".join(filter(None, (raw.reasoning.strip(), reply.thought)))
    if raw.done.malformed:
        return ParsedReply(thought, repair=MALFORMED.format(raw.done.malformed))
    # A call that the token limit cut can look whole. Only text after it proves that it had ended.
    if raw.done.finish in ("length", "runaway") and not (reply.cut and not raw.calls):
        if raw.done.finish == "runaway":
            return ParsedReply(thought, repair=RAN_AWAY, guard="runaway")
        return ParsedReply(thought, repair=CUT_OFF)
    if len(reply.calls) > MOST_CALLS:
        repair = f"No tool ran: send at most {MOST_CALLS} calls in a reply."
        return ParsedReply(thought, repair=repair)
    return reply if thought == reply.thought else replace(reply, thought=thought)
