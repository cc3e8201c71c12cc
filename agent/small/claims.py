"""An answer that reports a change which no call made goes back once, and is then marked."""

import re
from dataclasses import replace

from agent.conversation.history import Step
from agent.conversation.protocol import ParsedReply
from agent.conversation.state import State
from agent.react.writing import signature
from agent.receipt.ids import sources
from agent.small.base import SmallGuard, fitting, may_change, pressable, words

UNTRUE = "Your answer reports a change, but no call has changed anything."
DOUBT = "It reports a change that no call made."
_VERBS = (
    "added|appended|booked|cancell?ed|changed|copied|corrected|created|deleted|edited|fixed|"
    "installed|mended|modified|moved|remembered|removed|renamed|replaced|restarted|saved|sent|set|"
    "stopped|updated|written|wrote"
)
_ADVERBS = r"(?:(?:now|just|also|successfully|already) )*"
_CHANGED = (
    rf"(?:\bI(?: have|'ve)? |\b(?:has|have) {_ADVERBS}been |\b(?:is|are) now |^(?:done\W+)?"
    rf"|\b(?:was|were) ){_ADVERBS}({_VERBS})\b"
)


class Claims(SmallGuard):
    name = "claims"

    def before_request(self, state: State) -> None:
        """Sent back, a small model would rather give up than make the change."""
        repair = state.steps[-1].repair if state.steps else None
        if repair and repair.guard == self.name:
            tried = (state.tools.get(a.tool) for s in state.steps for a in s.actions.values())
            state.model.limits.must_act |= not any(map(may_change, tried))

    def review(self, state: State, reply: ParsedReply) -> ParsedReply | None:
        verbs = _claimed_changes(reply.answer) if reply.answer else []
        # "The order was sent" may only pass on what a tool or the user has said.
        verbs = [verb for verb in verbs if not _was_told(verb, state)]
        if not verbs or _may_have_changed(state) or not _was_asked_to(verbs, state):
            return None
        again = any(step.repair and step.repair.guard == self.name for step in state.steps)
        has_asked = pressable(state, reply.answer or "") != state.tools.known()
        if again or has_asked or reply.believed or state.budget.spent(state.history.run):
            return replace(reply, doubt=DOUBT)
        able = [tool for tool in state.tools.known() if tool.changes]
        tools = " or ".join(map(signature, fitting(state.history.run.question, able, 2)))
        repair = f"{UNTRUE} Make it with {tools or 'a tool'}, or say that you could not."
        return ParsedReply(reply.thought, repair=repair)


def _claimed_changes(answer: str) -> list[str]:
    """The verbs with which it reports a change, in English."""
    sentences = re.split(r"(?<=[.!?])\s+|\n", answer.replace("’", "'"))
    plain = (s for s in sentences if not re.search(r"\b(?:no|nothing|if|once)\b", s, re.I))
    return [verb.lower() for s in plain for verb in re.findall(_CHANGED, s, re.I)]


def _was_told(verb: str, state: State) -> bool:
    texts = (text for text, _ in sources(state) if text != state.task)
    return any(re.search(rf"\b{verb}\b", text, re.I) for text in texts)


def _may_have_changed(state: State) -> bool:
    """In this run. If it made no call, its answer may be about an earlier one."""
    steps = [entry for entry in state.history.entries if isinstance(entry, Step)]
    asks = state.history.run.question.rstrip().endswith("?")
    results = (result for step in (steps if asks else state.steps) for result in step.results())
    return any(seen.ok and may_change(state.tools.get(call.tool)) for call, seen in results)


def _was_asked_to(verbs: list[str], state: State) -> bool:
    """The task is about something that a tool changes. "I corrected your sentence" needs none."""
    able = [tool for tool in state.tools.known() if may_change(tool)]
    tried = {action.tool for step in state.steps for action in step.actions.values()}
    named = any(words(" ".join(verbs)) & words(tool.name) for tool in able if not tool.cue)
    cued = any(tool.cue and re.search(tool.cue, state.history.run.question) for tool in able)
    # "Send" in the task finds `send_mail`, which "sent" in the answer does not.
    acts = (re.split(r"[_-]|(?<=.)(?=[A-Z])", t.name)[0] for t in able if t.source != "built-in")
    asked = bool(words(" ".join(acts)) & words(state.history.run.question))
    return named or asked or cued or any(tool.name in tried for tool in able)
