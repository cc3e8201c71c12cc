"""What each event says to a person. The app, the browser, exports and plain text all use it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from agent import events as ev
from agent.conversation.trace import event_from
from agent.support.text import backend_text, call_text, clip, listed, plural

Kind = Literal[
    "task", "thought", "action", "observation", "failure", "repair", "answer", "stopped", "notice"
]
ENDINGS = {"error": "Error", "stuck": "Stuck", "cancelled": "Stopped"}
UNFOLDED = 800  # characters of a thought that stays as it was while it streamed
ENDING = 10  # rows of a failure's end: enough for a test runner's last error and its summary
HUNK = re.compile(r"^@@ -\d", re.MULTILINE)  # a text that has one is a diff
START_AFRESH = "A new task gets a new one, and --max-tokens or --max-cost sets its size."


@dataclass(eq=False)
class Card:
    kind: Kind
    label: str
    text: str
    step: int = 0
    aside: str = ""  # a few quiet words at the right, such as the time taken
    warning: str = ""  # under the text
    footer: str = ""  # under that, quietly
    event: ev.Event | None = None
    open: bool = False  # never folded
    shut: bool = False  # folded to its first line
    diff: bool = False
    wide: bool = False  # a table, whose rows scroll sideways and do not wrap
    depth: int = 0  # how many sub-agents down
    details: "tuple[Card, ...]" = ()  # what was printed and the traceback, or the sources
    marks: tuple[str, ...] = ()  # words to point out
    id: int = 0  # among the cards of one Dealer
    draft: bool = False  # it stands in for what is not finished
    typing: bool = False  # its text is streaming in

    def __post_init__(self) -> None:
        self.diff = self.diff or bool(HUNK.search(self.text, 0, 50_000))


def card_for(event: ev.Event) -> Card | None:
    card = _nested(event) if isinstance(event, ev.Nested) else _card(event)
    if card:
        card.event, card.step = event, getattr(event, "step", 0)
        if card.diff and isinstance(event, ev.Observation | ev.Hint):  # as of `git diff`
            card.open = card.text.count("\n") < 25 and len(card.text) < 2000
        if getattr(event, "edited", False):
            card.aside = "edited by a person"
    return card


def cut_text(reply: ev.Reply) -> str:
    """Says so, if the reply was cut where the model began to make things up."""
    made_up = re.match(r"(?i)\W*(observation|final.?answer).*", reply.cut)
    return f"Cut here: the model went on to invent “{clip(made_up[0], 60)}”" if made_up else ""


def add_diff(card: Card, seen: ev.Observation) -> None:
    if seen.diff:
        # A file tool's diff starts with its file, which the action's card has named.
        hunks = seen.diff.split("\n", 2)[-1] if seen.diff.startswith("--- ") else seen.diff
        card.open = hunks.count("\n") < 15 and card.text.count("\n") < 20 and len(card.text) < 2000
        parts = (card.text, hunks) if seen.ok or card.open else (hunks, card.text)  # see `fold`
        card.text, card.diff = "\n".join(parts), True
        if seen.changed and not card.open:  # the diff is folded away
            files = (f"{file['change']} {clip(file['path'], 60)}" for file in seen.changed)
            card.footer = f"Files: {listed(files, 4)}"


def fold(text: str, rows: int, width: int, label: str = "") -> tuple[str, str, str]:
    """What is shown first, what is folded away, and what is shown last: how a command ended."""
    ends = {"Failed": (2, ENDING), "Printed": (2, ENDING), "Observation": (rows - 2, 2)}
    first, last = ends.get(label, (rows, 0))
    if _fitting(text, first + last + 1, width) == len(text):
        return text, "", ""
    head = _fitting(text, first, width)
    tail = len(text) - _fitting(text[: -2 * ENDING * width : -1], last, width)
    return text[:head].removesuffix("\n"), text[head:tail], text[tail:].removeprefix("\n")


def any_of(words: Collection[str]) -> str:
    """A pattern for these words. It does not find 12 inside 123."""
    either = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    return rf"(?<![A-Za-z\d])(?<!\d[.,])({either})(?![.,]?\d)"


def _fitting(text: str, rows: int, width: int) -> int:
    """How many characters fit. They end with a line, unless that leaves most rows empty."""
    size, left = 0, rows
    for line in text[: rows * (width + 1) + 1].split("\n"):
        if len(line) > left * width or not left:
            return size + left * width * (left > rows // 2)
        size, left = size + len(line) + 1, left - max(1, -(-len(line) // width))
    return len(text)


def is_table(text: str) -> bool:
    """Whether most of its first lines are long rows with three columns or more."""
    lines = text[:8000].split("\n")[:20]
    rows = [line for line in lines if len(re.findall(r"\S(?:  +|\t| ?\| ?|[,;])(?=\S)", line)) > 1]
    return len(rows) >= max(2, len(lines) / 2) and max(map(len, rows)) > 60


def details_of(seen: ev.Observation) -> Iterator[Card]:
    if seen.printed:
        yield Card("notice", "Printed", seen.printed.rstrip(), seen.step)
    if seen.traceback:
        yield Card("failure", "Traceback", seen.traceback.rstrip(), seen.step, open=True)


def _nested(nested: ev.Nested) -> Card | None:
    """A sub-agent's task is in the action above, and its ending in the observation below."""
    data, depth = nested.innermost()
    event = event_from(data)
    card = _card(event) if event and not isinstance(event, ev.RunStart | ev.RunEnd) else None
    if card and isinstance(event, ev.Observation):
        add_diff(card, event)
    return card and replace(card, depth=depth, aside=nested.agent)


def _card(event: ev.Event) -> Card | None:
    match event:
        case ev.RunStart(resumed=False):
            aside = plural(len(event.images), "image") if event.images else ""
            return Card("task", "Task", event.task, aside=aside)
        case ev.RunStart():
            who = backend_text(event.backend, event.model)
            text = f"Going on with {who}, up to step {event.max_iterations}."
            return Card("notice", "Resumed", text)
        case ev.Thought():
            return Card("thought", "Thought", event.text, open=len(event.text) < UNFOLDED)
        case ev.Action():
            text = call_text(event.tool, event.args)
            return Card("action", "Action", text, warning=unsourced_text(event))
        case ev.Observation():
            took = duration(event.seconds) if event.ok or event.seconds else ""
            card = Card("observation", "Observation", event.text, aside=took)
            card.details = tuple(details_of(event))
            if event.recorded is not None:
                card.warning = f"Differs from the recording, which has: {event.recorded[:300]}"
            if event.hung_at:
                card.warning = f"It hung at {event.hung_at}."
            if event.skipped:
                return Card("stopped", "Not run", event.text)
            label = "Denied" if event.denied else "Failed"
            return card if event.ok else replace(card, kind="failure", label=label)
        case ev.Repair():
            return Card(
                "repair", "Repair", event.text, aside=event.guard and f"guard: {event.guard}"
            )
        case ev.Hint():
            aside = "from a person" if event.kind == "person" else "to the model"
            return Card("notice", "Hint", event.text, aside=aside)
        case ev.Summary():
            what = f"all up to step {event.through}" if event.through else "the earlier turns"
            return Card("thought", "Summary", event.text, aside=f"stands for {what}")
        case ev.Notice(kind="partial"):
            text = event.text.removeprefix("Thought:").strip()
            aside = "stopped, so cut short"
            return Card("thought", "Thought", text, aside=aside, open=len(text) < UNFOLDED)
        case ev.Notice(kind="output"):
            return Card("notice", "Printed", event.text)
        case ev.Notice():
            return Card("notice", "Retry" if event.kind == "retry" else "Notice", event.text)
        case ev.Handover():
            return Card("stopped", "Hand-over", event.text)
        case ev.RunEnd():
            return _ending(event)
    return None


def _ending(end: ev.RunEnd) -> Card:
    receipt = end.receipt or tools_text(end)  # a run with no call has none, nor has an older trace
    footer = " · ".join(filter(None, (receipt, end.trace and f"trace {end.trace}")))
    if end.answer is not None:
        card = Card("answer", "Answer", end.answer, warning=warning_text(end), footer=footer)
        return replace(card, details=tuple(map(_source, end.places)))
    found = "".join(f"\n- {finding}" for finding in end.findings)
    for_good = f" {START_AFRESH}" * (end.reason in ("token_budget", "cost_budget"))
    account = end.account and f"\nThe model's account: {end.account}"
    text = end.message + for_good + (account or (found and f"\nFound so far:{found}"))
    kind: Kind = "failure" if end.reason == "error" else "stopped"
    return Card(kind, ENDINGS.get(end.reason, "No answer"), text, footer=footer)


def _source(place: dict[str, str]) -> Card:
    text = f"{place['place']}\n{aligned(place['passage'])}"
    return Card("observation", "Source", text, shut=True, marks=tuple(place["words"].split()))


def aligned(text: str) -> str:
    """A query's result with its columns in line, and a rule under its header."""
    if not (table := re.match(r"(?:\| .* \|(?:\n|\Z)){2,}", text)):
        return text
    from rich.cells import cell_len

    rows = [re.split(r" (?<!\\)\| ", line[2:-2]) for line in table[0].strip().split("\n")]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=False)]

    def padded(cell: str, width: int) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if re.fullmatch(r"-?[\d.]+", cell) else cell + gap

    head, *body = (" │ ".join(map(padded, row, widths)).rstrip() for row in rows)
    rule = "─┼─".join("─" * width for width in widths)
    return "\n".join([head, rule, *body, text[table.end() :]]).rstrip()


def warning_text(end: ev.RunEnd) -> str:
    """What the guards have against an answer."""
    figures = ", ".join(end.unsupported)
    return f"{end.doubt} {figures and f'Not found in any observation: {figures}'}".strip()


def unsourced_text(action: ev.Action) -> str:
    ids = "" if action.edited else ", ".join(action.unsourced)
    return ids and f"No source for {ids}: it is in no task or observation."


def tools_text(end: ev.RunEnd) -> str:
    outcomes = {"failed": Counter(end.tools_failed), "denied": Counter(end.tools_denied)}
    parts = []
    for name, calls in Counter(end.tools_used).items():
        counts = {word: count[name] for word, count in outcomes.items() if count[name]}
        notes = ", ".join(word if n == calls else f"{n} {word}" for word, n in counts.items())
        parts.append(name + f" ×{calls}" * (calls > 1) + (notes and f" ({notes})"))
    return f"Tools: {', '.join(parts)}" if parts else "No tools used"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def tokens_text(tokens: int, estimated: bool) -> str:
    return f"{'~' * estimated}{tokens:,} tokens"


def cost_text(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    if cost == 0:
        return "free"
    return f"${cost:.2f}" if cost >= 1 else f"${max(cost, 1e-6):.6f}".rstrip("0")


def totals_text(end: ev.RunEnd) -> str:
    steps = plural(end.iterations, "step")
    tokens = tokens_text(end.input_tokens + end.output_tokens, end.estimated)
    return f"{steps} · {duration(end.seconds)} · {tokens} · {cost_text(end.cost)}"
