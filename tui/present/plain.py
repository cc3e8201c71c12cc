"""The events as text: `plain` for people, `log` for grep, `answer` and `jsonl` for programs."""

import json
import textwrap

from agent import events as ev
from agent.keys import redact_data
from tui.present.cards import card_for
from tui.present.safe import inert


def plain(event: ev.Event) -> str | None:
    card = card_for(event)
    if card is None or isinstance(event, ev.Notice):
        return None
    label = "Final Answer" if card.kind == "answer" else card.label
    marks = ["edited by a person"] if getattr(event, "edited", False) else []
    if isinstance(event, ev.Observation) and not event.ok:
        label, marks = "Observation", [card.label.lower()]
    head = label + (f" {card.step}" if card.step else "") + ":" + "".join(f" [{m}]" for m in marks)
    # Later lines are indented, so that no text can pass for a step of its own.
    body = inert("\n".join(filter(None, (card.text, card.warning)))).replace("\n", "\n  ")
    if card.depth:
        return textwrap.indent(f"{inert(card.aside)} {label}: {body}", "  | " * card.depth)
    receipt = event.receipt if isinstance(event, ev.RunEnd) else ""
    sources = "".join(f"\nSource: {inert(p['place'])}" for p in getattr(event, "places", ()))
    return f"{head} {body}" + (receipt and f"\nReceipt: {inert(receipt)}") + sources


def log(event: ev.Event) -> str | None:
    card = card_for(event)
    if card is None or isinstance(event, ev.Notice | ev.RunStart):
        return None
    step, label, text = card.step, card.label.upper(), card.text
    match event:
        case ev.Action():
            text = f"{event.tool}({json.dumps(event.args, ensure_ascii=False)})"
        case ev.Nested():
            label = f"{inert(event.agent)} {label}"
        case ev.Observation():
            label = "OBSERVATION"
        case ev.RunEnd(answer=None):
            step, label, text = event.iterations, "STOPPED", f"{event.reason}: {text}"
        case ev.RunEnd():
            step, label = event.iterations, "FINAL"
    text += f" [{card.warning}]" if card.warning else ""
    return f"[Iter {step}] {label}: " + inert(text).replace("\n", "\\n")


def jsonl(event: ev.Event) -> str | None:
    """Requests and raw replies are left to the trace."""
    kind = event.innermost()[0]["type"] if isinstance(event, ev.Nested) else event.type
    if kind in ("delta", "running", "prompt", "reply"):
        return None
    return json.dumps(redact_data(event.to_dict()))


def answer(event: ev.Event) -> str | None:
    return event.answer if isinstance(event, ev.RunEnd) else None


FORMATS = {"plain": plain, "answer": answer, "log": log, "jsonl": jsonl}
