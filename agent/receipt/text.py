"""The receipt under an answer: one line, which every front end shows as it is."""

from collections.abc import Iterable

from agent.events import RunEnd
from agent.history import History
from agent.receipt.calls import results_of
from agent.text import clip

OWN_KNOWLEDGE = "From the model's own knowledge"
MOST_NAMED = 3  # files, calls or figures of each kind; `run_end` has them all


def receipt(end: RunEnd, history: History) -> str:
    parts = []
    if not end.tools_used:
        if end.answer is None:
            return ""
        parts.append(OWN_KNOWLEDGE + " and the conversation" * bool(history.observations))
    for change in ("created", "edited", "deleted"):
        paths = (clip(file["path"], 60) for file in end.changed if file["change"] == change)
        parts.append(_listed(change.title(), paths))
    ran = (r for r in results_of(history.run) if not (r[1].denied or r[1].edited))
    if unseen := dict.fromkeys(action.tool for action, seen in ran if seen.changed is None):
        parts.append(_listed("Not known what changed in", unseen))
    elif not end.changed:
        parts.append("No file changed")
    for outcome in ("failed", "denied"):
        calls = (clip(left["call"], 40) for left in end.unresolved if left["outcome"] == outcome)
        parts.append(_listed(f"{outcome.title()}:", calls))
    parts.append(_listed("Source found for", end.sourced))
    return " · ".join(filter(None, parts))


def _listed(heading: str, items: Iterable[str]) -> str:
    names = list(items)
    more = f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
    return f"{heading} {', '.join(names[:MOST_NAMED])}{more}" if names else ""
