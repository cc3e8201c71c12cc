"""What a reply means: walk its markers in order, and read and bind each call on the way."""

import json
import re
from dataclasses import replace

from agent.arguments import ArgumentError
from agent.protocol import Reading, Wanted
from agent.react import repairs
from agent.react.binding import bind, find_tool, fold, properties
from agent.react.calls import Written, calls_in, closing_bracket, read_call, read_name, read_tagged
from agent.react.markers import Marker, fences, markers, reasoning, unfenced
from agent.react.values import Unreadable, read_value, skip
from agent.tool import ToolRegistry

_FINISH = ("finish", "finalanswer", "answer")
_NO_ACTION = ("none", "na", "null", "noaction", "nothing", "notool")


def parse(text: str, tools: ToolRegistry) -> Reading:
    """Any text gives a reading: calls, an answer, or a repair that says what to send instead."""
    thought, start = reasoning(text)
    if start is None:
        return Reading(thought, repair=repairs.NO_STEP, unfinished=True)
    walk = _Walk(text[start:].lstrip("\ufeff"), tools)
    reading = walk.read()
    # Some chat templates open the reasoning block themselves, so only its end shows.
    if not start and "</think>" in text and (closer := walk.lone_closer()) is not None:
        thought = walk.text[:closer].replace("<think>", "").strip()
        reading = _Walk(walk.text[closer + len("</think>") :], tools).read()
    if thought:
        return replace(reading, thought=f"{thought}\n\n{reading.thought}".rstrip())
    return reading


class _Walk:
    def __init__(self, text: str, tools: ToolRegistry) -> None:
        self.text, self.tools = text, tools
        self.thoughts: list[str] = []
        self.calls: list[Wanted] = []
        self.spans: list[tuple[int, int]] = []  # of the calls that were read
        self.at = 0  # what comes before has been read
        self.marked = False  # the reply uses the format, so plain text is not an answer
        self.name = ""  # of the call being read

    def read(self) -> Reading:
        try:
            return self._read()
        except (Unreadable, ArgumentError) as error:
            unfinished = getattr(error, "unfinished", False)
            ends = (m for m in markers(self.text, self.at) if m.kind in ("observation", "end"))
            stop = None if unfinished else next(ends, None)
            repair = repairs.bad_call(self.name, str(error), self.tools)
            return replace(self._end(stop, repair=repair), unfinished=unfinished)

    def _read(self) -> Reading:
        found = markers(self.text, 0)
        while marker := next(found, None):
            kind = marker.kind
            if marker.inline and not self._counts_inline(marker):
                continue
            if kind == "reply" and (self.marked or not self.text[: marker.start].strip()):
                kind = "answer"
            if kind in ("observation", "end") or (kind == "answer" and self.calls):
                return self._finish(marker)
            if kind == "answer":
                self._think(marker)
                return self._answer(marker.end, marker.emphasis)
            if kind == "thought":
                self._think(marker)
            elif kind == "input":
                self._think(marker)
                if not self.calls and fold(self.name) not in _NO_ACTION:
                    raise Unreadable("the Action line is missing")
            elif kind != "reply":
                if reading := self._step(marker):
                    return reading
                if self.resume > marker.end:
                    found = markers(self.text, self.resume)
        return self._finish(None)

    def _counts_inline(self, marker: Marker) -> bool:
        """After a sentence of a thought, a marker counts only if it is beyond doubt."""
        if marker.kind == "action":
            return self.marked and self._known(read_name(self.text, marker.end)[0])
        return self.marked and marker.kind == "answer"

    def _known(self, name: str) -> bool:
        return fold(name) in _FINISH or find_tool(name, self.tools) is not None

    def _think(self, marker: Marker) -> None:
        """What stands between the last marker and this one is thought."""
        self._keep(marker.start)
        self.at, self.marked = marker.end, True

    def _keep(self, end: int) -> None:
        after_call = self.spans and self.spans[-1][1] == self.at
        if not after_call and (thought := self.text[self.at : end].strip()):
            if thought.count("```") == 1:  # it belongs to a fence around the reply or the call
                thought = re.sub(r"```\w*", "", thought).strip()
            self.thoughts += [thought] if thought else []

    def _step(self, marker: Marker) -> Reading | None:
        """Read the calls after a marker. One of them may turn out to be the answer."""
        text, self.resume = self.text, marker.end
        if marker.kind == "blob":
            written, end = self._blob(marker.end)
            if not written:
                self.resume = end
                return None
            self._think(marker)
        else:
            self._think(marker)
            at = marker.end
            if marker.kind == "channel":
                header = re.compile(r"(?:[^\n]{0,200}?)<\|message\|>").match(text, at)
                if not header:
                    raise Unreadable("the call is incomplete")
                self.at = at = header.end()
                if header[0].startswith("final"):
                    return self._finish(marker) if self.calls else self._answer(at)
                if not (to := re.search(r"to=([\w.-]+)", text[marker.start : at])):
                    stop = text.find("<|end|>", at)
                    self._keep(len(text) if stop < 0 else stop)
                    self.at = self.resume = len(text) if stop < 0 else stop + len("<|end|>")
                    return None
                self.name = to[1]
                value, end = read_value(text, skip(text, at))
                written = [Written(to[1], [value])]
            else:
                written, end = self._written(at)
        for call in written:
            if self._finishes(call.name):
                if self.calls:
                    return self._finish(marker)
                self.spans.append((marker.start, end))
                return self._answered(_answer_of(call), end)
            self.name = call.name
            if not (tool := find_tool(call.name, self.tools)):
                raise Unreadable("there is no such tool")
            self.calls.append(Wanted(tool.name, bind(call, tool)))
        self.spans.append((marker.start, end))
        self.at = self.resume = end
        return None

    def _finishes(self, name: str) -> bool:
        if name in self.tools or fold(name) not in _FINISH:
            return False
        return name == "Final Answer" or not find_tool(name, self.tools)

    def _blob(self, at: int) -> tuple[list[Written], int]:
        """JSON at the start of a line: calls, or data that is passed over."""
        try:
            value, end = read_value(self.text, at)
        except Unreadable:
            head = self.text[at : at + 200]
            if name := re.search(r"""["'](?:name|tool|action)["']: *["']([\w .-]+)["']""", head):
                self.name = name[1]
                if self._known(name[1]):
                    raise
            ahead = (m.start for m in markers(self.text, at) if m.kind != "blob")
            return [], next(ahead, len(self.text))
        return calls_in(value, self._known), end

    def _written(self, at: int) -> tuple[list[Written], int]:
        text, self.name = self.text, ""
        name, after = read_name(text, at)
        start = skip(text, at)
        if text.startswith("<", start) and (tagged := read_tagged(text, start)):
            return [tagged[0]], tagged[1]
        if not name or text.startswith(("`", "["), start):
            blob = re.compile(r"(?:`{1,3}\w*+)?\s*+(?=(?:\[\s*+)?\{)").match(text, start)
            if blob:
                value, end = read_value(text, blob.end())
                if written := calls_in(value, lambda _: True):
                    return written, end
        self.name = name
        tool = find_tool(name, self.tools)
        if tool:
            call, end = read_call(text, name, after, properties(tool))
            return [call], end
        if fold(name) in _FINISH:
            if text.startswith("[", after):
                end = closing_bracket(text, after)
                return [Written(name, whole=text[after + 1 : end].strip())], end + 1
            call, end = read_call(text, name, after, ("answer",))
            return [call], end
        next_marker = next(markers(text, at), None)
        empty = not text[at : next_marker.start if next_marker else None].strip()
        if empty or fold(name.split(" ")[0]) in _NO_ACTION or fold(name) in _NO_ACTION:
            self.name = "none"
            return [], next_marker.start if next_marker else len(text)
        raise Unreadable("there is no such tool")

    def _answer(self, start: int, emphasis: str = "") -> Reading:
        """An answer runs to the end, unless the model goes on to invent further turns."""
        body = self.text[start:]
        wrapped = self.text.count("```", 0, start) % 2 and not self.spans
        end, first = len(body), None
        for marker in unfenced(body):
            if marker.kind == "end":
                end = marker.start
                break
            if marker.inline or marker.kind in ("blob", "reply", "tag", "channel"):
                continue
            if not body[: marker.start].strip() and marker.kind == "answer":
                continue
            first = marker.start if first is None else first
            acts = marker.kind == "action" and self._known(read_name(body, marker.end)[0])
            if acts or marker.kind in ("thought", "answer"):
                question = re.search(r"\n(?:Question|Task|User): [^\n]*+\s*+\Z", body[:first])
                end = question.start() if question else first
                break
        answer = body[:end].strip()
        unclosed = next((at for at, stop in fences(answer) if stop is None), None)
        if wrapped and unclosed is not None:
            answer, unclosed = answer[:unclosed].strip(), None
        if emphasis and answer.count(emphasis) % 2:
            answer = answer.replace(emphasis, "", 1).strip()
        return replace(self._answered(answer, start + end), unfinished=unclosed is not None)

    def _answered(self, answer: str, end: int) -> Reading:
        thought, rest = "\n".join(self.thoughts), self.text[end:]
        cut = rest if rest.strip("` \r\n") else ""
        if not answer.strip():
            return Reading(thought, repair=repairs.EMPTY_ANSWER, cut=cut)
        return Reading(thought, answer=answer, cut=cut)

    def _finish(self, stop: Marker | None) -> Reading:
        """The reply ends, or the rest of it is ignored."""
        end = stop.start if stop else len(self.text)
        if self.calls:
            if not stop:
                self._keep(end)
            return self._end(stop)
        body = self.text[self.at : end].strip()
        if call := self._unlabelled(body):
            return call
        if not self.marked and body and not (stop and stop.kind == "observation"):
            unfinished = any(stop is None for _, stop in fences(body))
            return Reading(answer=body, cut=self.text[end:], unfinished=unfinished)
        self._keep(end)
        invented = stop and stop.kind == "observation"
        return self._end(stop, repair=repairs.INVENTED if invented else repairs.NO_STEP)

    def _unlabelled(self, body: str) -> Reading | None:
        """A call with no Action before it: the whole reply, or the last line of a thought."""
        thought, _, line = body.rpartition("\n") if self.marked else ("", "", body)
        name, after = read_name(line, 0)
        tool = find_tool(name, self.tools) if line[after : after + 1] in ("(", "[") else None
        if not tool:
            return None
        self.name = name
        call, end = read_call(line, name, after, properties(tool))
        if line[end:].strip("`] \n"):
            return None
        thought = "\n".join([*self.thoughts, thought]).strip()
        cut = self.text[self.text.index(body, self.at) + len(body) :]
        return Reading(thought, (Wanted(tool.name, bind(call, tool)),), cut=cut.strip() and cut)

    def _end(self, stop: Marker | None, repair: str | None = None) -> Reading:
        cut = self.text[len(self.text[: stop.start].rstrip()) :] if stop else ""
        calls = () if repair else tuple(self.calls)
        return Reading("\n".join(self.thoughts), calls, repair=repair, cut=cut)

    def lone_closer(self) -> int | None:
        """Where a `</think>` ends reasoning, as opposed to standing in an argument or a sentence."""
        at = self.text.find("</think>")
        spans = [*self.spans, *((a, b) for a, b in fences(self.text) if b)]
        quoted = any(a < at < b and self.text[b - 1] in ")]}`\"'" for a, b in spans)
        after = self.text[at + len("</think>") :]
        alone = not after.partition("\n")[0].strip() or not self.text[at - 1 : at].strip("\n")
        leads = (marker := next(markers(after, 0), None)) and marker.start == 0
        return at if not quoted and (alone or leads) else None


def _answer_of(call: Written) -> str:
    if call.whole is not None:
        return call.whole
    value = next(iter([*call.values, *call.named.values()]), "")
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
