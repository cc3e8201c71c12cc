"""Parse a model's reply, in three stages.

1. `markers.py` finds the markers, such as `Thought:` and `Action:`.
2. `calls.py` reads each call as a name and its values.
3. `binding.py` matches the call to a tool, and checks its arguments.
"""

import difflib
import re
from dataclasses import replace
from typing import Any

from agent.calling.arguments import ArgumentError
from agent.conversation.protocol import ParsedReply, ToolCall
from agent.react.parsing.actions import Calls, finishes, known, read_action, read_blob
from agent.react.parsing.binding import bind, find_tool
from agent.react.parsing.calls import Written, read_name
from agent.react.parsing.markers import END, Marker, fences, markers, reasoning, unfenced
from agent.react.parsing.values import Unreadable, read_value, skip
from agent.react.writing import signature, template
from agent.support.text import as_json, clip
from agent.tool import ToolRegistry

_ANSWER = 'write "Final Answer:" and then your answer'
NO_STEP = f'Your reply had no action. Write "Action:" and then a tool call, or {_ANSWER}.'
EMPTY_ANSWER = 'Your answer was empty. Write "Final Answer:" and then the answer itself.'
INVENTED = (
    "Only a tool gives an Observation, so yours was ignored. "
    f'Write "Action:" and then a tool call, or {_ANSWER}.'
)
MOST_CALLS = 200  # far more than the loop runs; it bounds the work on a reply that never stops


def bad_call(name: str, problem: str, tools: ToolRegistry) -> str:
    if tool := find_tool(name, tools):
        return (
            f"No tool ran: {problem}. The tool is {signature(tool)}. "
            "If you lack a value for it, get that from another tool first. If not, send the call "
            f"again, with any text in quotes:\nAction: {template(tool)}"
        )
    offered = tools.known()
    if name:
        problem = f'there is no tool "{clip(name, 64)}"'
    if not offered:
        return f"No tool ran: {problem}. You have no tools, so {_ANSWER}."
    close = difflib.get_close_matches(name[:64], [tool.name for tool in tools], 1)
    example = template(tools[close[0]] if close else offered[0])
    names = ", ".join(tool.name for tool in offered[:40])
    return (
        f"No tool ran: {problem}. Call one of {names}, or {_ANSWER}. A call is:\nAction: {example}"
    )


def parse(text: str, tools: ToolRegistry) -> ParsedReply:
    """Parse any text into calls, an answer or a repair.

    A repair is a message that tells the model what to send instead.
    """
    thought, start = reasoning(text)
    if start is None:
        return ParsedReply(thought, repair=NO_STEP, unfinished=True)
    walk = _Walk(text[start:].lstrip("\ufeff"), tools)
    reading = walk.read()
    # Some chat templates open the reasoning block themselves, so only its end shows.
    before, closer, after = walk.text.partition("</think>")
    if closer and not start and _ends_reasoning(before, after, walk):
        thought, reading = before.replace("<think>", "").strip(), _Walk(after, tools).read()
    if thought:
        return replace(reading, thought=f"{thought}\n\n{reading.thought}".rstrip())
    return reading


def parse_without_cut(text: str, reply: ParsedReply, tools: ToolRegistry) -> ParsedReply:
    """Parse `text` like a naive parser, which believes the Observations that a model made up.

    This exists to show students why `parse` cuts them off. `reply` is the result of `parse`.
    """
    answers = [marker for marker in markers(reply.cut, 0) if marker.kind == "answer"]
    if reply.answer is not None or not answers:
        return replace(reply, thought=f"{reply.thought}{reply.cut}".strip(), cut="")
    at = len(text.removesuffix(reply.cut)) + answers[0].start
    story = text[:at].strip().removeprefix("Thought:").strip()
    return replace(parse(text[at:], tools), thought=story, cut="", believed=True)


def _ends_reasoning(before: str, after: str, walk: "_Walk") -> bool:
    """Whether the `</think>` between `before` and `after` really closes a reasoning block.

    It does not if it is in an argument, in a code fence or in the middle of a sentence.
    """
    spans = [*walk.quoted, *(span for span in fences(walk.text) if span[1])]
    if any(start < len(before) < (end or 0) for start, end in spans):
        return False
    if "<think>" in before and any(
        m.kind == "answer" for m in markers(before.partition("<think>")[0], 0)
    ):
        return False
    marker = next(markers(after, 0), None)
    alone = before.endswith("\n") or not before or not after.partition("\n")[0].strip()
    return alone or (marker is not None and marker.start == 0)


class _Walk:
    """One pass over a reply, from marker to marker.

    Each call is read whole before the pass goes on. So an "Action:" inside its arguments is
    never taken for a marker.
    """

    def __init__(self, text: str, tools: ToolRegistry) -> None:
        self.text, self.tools = text, tools
        self.thoughts: list[str] = []
        self.calls: list[ToolCall] = []
        self.quoted: list[tuple[int, int]] = []  # spans of the calls that have a clear end
        self.thought_from: int | None = 0  # where the current thought starts, if in one
        self.marked = False  # the reply uses the format, so plain text is not an answer
        self.blobs = True  # lines that open with { may still be JSON

    def read(self) -> ParsedReply:
        at = 0
        try:
            while marker := next(markers(self.text, at), None):
                outcome = self._take(marker)
                if isinstance(outcome, ParsedReply):
                    return outcome
                at = max(outcome, marker.start + 1)
            return self._finish(None)
        except Unreadable as error:
            ends = (m for m in markers(self.text, at) if m.kind in ("observation", "end"))
            repair = bad_call(error.name, str(error), self.tools)
            reading = self._reading(None if error.unfinished else next(ends, None), repair)
            return replace(reading, unfinished=error.unfinished)

    def _take(self, marker: Marker) -> ParsedReply | int:
        """Handle one marker. Return the parsed reply if it is complete, or else where to go on."""
        match self._kind(marker):
            case "observation" | "end":
                return self._finish(marker)
            case "answer":
                return self._answer(marker, marker.end)
            case "thought":
                self._end_thought(marker, marker.end)
            case "input":
                self._end_thought(marker, None)
            case "action" | "tag":
                self._end_thought(marker, None)
                return self._act(marker, read_action(self.text, marker.end, self.tools))
            case "channel":
                return self._channel(marker)
            case "blob" if self.blobs:
                found = read_blob(self.text, marker.end, self.tools)
                self.blobs = found is not None
                if found and found[0]:
                    self._end_thought(marker, None)
                return self._act(marker, found) if found else marker.end
        return marker.end

    def _kind(self, marker: Marker) -> str:
        """The marker's kind, allowing for markers that may be ordinary words.

        For example, "Action:" in the middle of a line counts only before a known tool's name.
        """
        if marker.inline:
            acts = marker.kind == "action" and known(
                read_name(self.text, marker.end)[0], self.tools
            )
            return marker.kind if self.marked and (acts or marker.kind == "answer") else ""
        if marker.kind == "reply" and (self.marked or skip(self.text, 0) >= marker.start):
            return "answer"
        return marker.kind

    def _end_thought(self, marker: Marker | None, thought_from: int | None) -> None:
        """Save the thought that ends at this marker, and note where the next one starts."""
        if self.thought_from is not None:
            thought = self.text[self.thought_from : marker.start if marker else None].strip()
            if thought.count("```") == 1:  # it belongs to a fence around the reply or the call
                thought = re.sub(r"```\w*", "", thought).strip()
            self.thoughts += [thought] if thought else []
        self.thought_from, self.marked = thought_from, True

    def _act(self, marker: Marker, found: Calls) -> ParsedReply | int:
        calls, end = found
        if self.text.endswith((*")]}`\"'", "</function>", "</invoke>"), 0, end):
            self.quoted.append((marker.start, end))
        for call in calls:
            if finishes(call.name, self.tools):
                if self.calls:
                    return self._finish(marker)
                if answer := _answer_of(call):
                    return self._answered(answer, end)
                continue  # "Action: Finish", with the answer still to come
            self._bind(call)
        return end

    def _bind(self, call: Written) -> None:
        if not (tool := find_tool(call.name, self.tools)):
            raise Unreadable("the action is not a call of a tool", name=call.name)
        if len(self.calls) >= MOST_CALLS:
            raise Unreadable("there are too many calls")
        try:
            self.calls.append(ToolCall(tool.name, bind(call, tool)))
        except ArgumentError as error:
            raise Unreadable(str(error), name=tool.name) from None

    def _channel(self, marker: Marker) -> ParsedReply | int:
        """gpt-oss sends reasoning, calls and the answer as messages on named channels."""
        header = re.compile(r"[^\n]{0,200}?<\|message\|>").match(self.text, marker.end)
        if not header:
            raise Unreadable("the call is incomplete")
        if header[0].startswith("final"):
            return self._answer(marker, header.end())
        self._end_thought(marker, None)
        if to := re.search(r"to=([\w.-]+)", self.text[marker.start : header.end()]):
            value, end = read_value(self.text, skip(self.text, header.end()))
            return self._act(marker, ([Written(to[1], [value])], end))
        end = self.text.find("<|end|>", header.end()) % (len(self.text) + 1)
        self.thoughts.append(self.text[header.end() : end].strip())
        return end + len("<|end|>")

    def _answer(self, marker: Marker, start: int) -> ParsedReply:
        if self.calls:  # the model answered before it saw the results of its calls
            return self._finish(marker)
        self._end_thought(marker, None)
        again = next(markers(self.text[start : start + 40].lstrip(), 0), None)
        if again and again.kind == "answer" and again.start == 0:
            start = skip(self.text, start) + again.end
        end = start + _answer_end(self.text[start:], self.tools)
        answer = self.text[start:end].strip()
        fence = _open_fence(answer)
        if fence is not None and _open_fence(self.text[: marker.start]) is not None:
            answer, fence = answer[:fence].strip(), None  # it closes a fence around the reply
        if marker.emphasis and answer.count(marker.emphasis) % 2:
            answer = answer.replace(marker.emphasis, "", 1).strip()
        reading = self._answered(answer, end)
        return reading if fence is None else replace(reading, unfinished=True)

    def _answered(self, answer: str, end: int) -> ParsedReply:
        thought, rest = "\n".join(self.thoughts), self.text[end:]
        cut = rest if rest.strip("` \r\n") else ""
        if not answer.strip():
            return ParsedReply(thought, repair=EMPTY_ANSWER, cut=cut)
        return ParsedReply(thought, answer=answer, cut=cut)

    def _finish(self, stop: Marker | None) -> ParsedReply:
        """The reply ends here, or the rest of it is ignored."""
        body = self.text[self.thought_from or 0 : stop.start if stop else None].strip()
        invented = stop is not None and stop.kind == "observation"
        if not self.calls and self.thought_from is not None:
            self._unlabelled(body)
        if body and not (self.calls or self.marked or invented):
            cut = self.text[stop.start :] if stop else ""
            return ParsedReply(answer=body, cut=cut, unfinished=_open_fence(body) is not None)
        self._end_thought(stop, None)
        repair = INVENTED if invented else NO_STEP
        return self._reading(stop, None if self.calls else repair)

    def _unlabelled(self, body: str) -> None:
        """Accept a call that lacks `Action:`, if it is the whole reply or a thought's last line."""
        thought, _, line = body.rpartition("\n") if self.marked else ("", "", body)
        name, after = read_name(line, 0)
        if name not in self.tools or not line.startswith(
            (f"{name}(", f"{name}["), after - len(name)
        ):
            return
        calls, end = read_action(line, 0, self.tools)
        if line[end:].strip("`] \n"):
            return
        for call in calls:
            self._bind(call)
        self.thoughts += [thought.strip()] if thought else []
        self.thought_from = None

    def _reading(self, stop: Marker | None, repair: str | None) -> ParsedReply:
        cut = self.text[len(self.text[: stop.start].rstrip()) :] if stop else ""
        calls = () if repair else tuple(self.calls)
        return ParsedReply("\n".join(self.thoughts), calls, repair=repair, cut=cut)


def _answer_end(body: str, tools: ToolRegistry) -> int:
    """An answer runs to the end of the reply, unless the model goes on to invent more turns."""
    first = None  # where the first marker starts that may open an invented turn
    for marker in unfenced(body):
        if marker.kind == "end":
            return marker.start
        if marker.inline or marker.kind not in ("thought", "action", "observation", "answer"):
            continue
        first = marker.start if first is None else first
        acts = marker.kind == "action" and known(read_name(body, marker.end)[0], tools)
        if acts or marker.kind in ("thought", "answer"):
            question = re.search(r"\n(?:Question|Task|User): [^\n]*+\s*+\Z", body[:first])
            return question.start() if question else first
    token = re.search(rf"(?:{END})\s*+\Z", body) if body.rstrip().endswith(">") else None
    return token.start() if token else len(body)


def _open_fence(text: str) -> int | None:
    """The position of a code fence that is never closed, or None."""
    return next((start for start, end in fences(text) if end is None), None)


def _answer_of(call: Written) -> str:
    """The answer inside a call: `Finish[Rome]` gives "Rome"."""
    if call.whole is not None:
        return call.whole
    value: Any = call.named or call.values or ""
    if value is call.values and len(value) == 1:
        (value,) = value
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return str(value) if isinstance(value, str) else as_json(value)
