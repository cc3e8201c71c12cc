"""A run's last event, and its receipt: one line, which every front end shows as it is."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from agent.budget import Stop
from agent.conversation.history import History, Run
from agent.events import RunEnd
from agent.keys import redact
from agent.receipt import figures
from agent.receipt.places import Result, places
from agent.support.text import call_text, clip, encodable, listed

MOST_FINDINGS = 20
OWN_KNOWLEDGE = "From the model's own knowledge"
NO_SUPPORT = "Nothing that was read supports it"
MOST_NAMED = 3  # files, calls or figures of each kind; `run_end` has them all
CLOSING = {"(": ")", "[": "]", "{": "}"}


def run_end(history: History, seconds: float, outcome: str | Stop, *, files: bool = True) -> RunEnd:
    """It sums up what happened, not what the model says happened.

    Without `files` the run had no workspace, so the receipt says nothing of one.
    """
    run = history.run
    results = results_of(run)
    stop = outcome if isinstance(outcome, Stop) else None
    findings = dict.fromkeys(
        f"{clip(call_text(action.tool, action.args), 100)} → {clip(seen.text, 200)}"
        for action, seen in (results if stop else ())
        if seen.ok
    )
    left = {
        clip(call_text(action.tool, action.args), 200): "denied" if seen.denied else "failed"
        for action, seen in unresolved(results)
    }
    # After a change, the answer is about the work and not about what was read.
    changed = changed_files(results)
    found = None if stop or changed else places(run.question, str(outcome), results)
    end = RunEnd(
        reason=stop.reason if stop else "answered",
        answer=None if stop else str(outcome),
        iterations=len(run.steps),
        message=redact(encodable(str(stop or ""))),
        findings=tuple(findings)[-MOST_FINDINGS:],
        tools_used=tuple(action.tool for action, _ in results),
        tools_failed=tuple(action.tool for action, seen in results if not (seen.ok or seen.denied)),
        tools_denied=tuple(action.tool for action, seen in results if seen.denied),
        input_tokens=run.input_tokens,
        output_tokens=run.output_tokens,
        cost=run.cost,
        seconds=round(run.seconds + seconds, 3),
        estimated=run.estimated,
        account=stop.account if stop else "",
        changed=changed,
        places=tuple(found or ()),
        unresolved=tuple({"call": call, "outcome": outcome} for call, outcome in left.items()),
        sourced=figures.sourced(str(outcome), history) if results and not stop else (),
    )
    parts = (receipt(end, history, files), NO_SUPPORT * (found == []))
    return replace(end, receipt=redact(" · ".join(filter(None, parts))))


def receipt(end: RunEnd, history: History, files: bool) -> str:
    parts = []
    if not end.tools_used:
        if end.answer is None:
            return ""
        parts.append(OWN_KNOWLEDGE + " and the conversation" * bool(history.observations))
    if files:
        parts += _changes(end, history.run)
    for outcome in ("failed", "denied"):
        calls = (_short(left["call"]) for left in end.unresolved if left["outcome"] == outcome)
        parts.append(_listed(f"{outcome.title()}:", calls))
    parts.append(_listed("Source found for", end.sourced))
    return " · ".join(filter(None, parts))


def _changes(end: RunEnd, run: Run) -> Iterator[str]:
    for change in ("created", "edited", "deleted"):
        paths = (clip(file["path"], 60) for file in end.changed if file["change"] == change)
        yield _listed(change.title(), paths)
    ran = (r for r in results_of(run) if not (r[1].denied or r[1].edited))
    if unseen := dict.fromkeys(action.tool for action, seen in ran if seen.changed is None):
        yield _listed("Not known what changed in", unseen)
    elif not end.changed:
        yield "No file changed"


def _short(call: str) -> str:
    """A call that is cut short still closes what it has opened: `run("pytest -q tests/…")`."""
    text = clip(call, 40)
    if not text.endswith("…"):
        return text
    marks = re.sub(r"\\.", "", text)  # an escaped quote closes nothing
    quote, closing = '"' * (marks.count('"') % 2), ""
    for mark in re.findall(r"[][(){}]", "".join(marks.split('"')[::2])):
        closing = CLOSING[mark] + closing if mark in CLOSING else closing[1:]
    return text + quote + closing


def _listed(heading: str, items: Iterable[str]) -> str:
    return f"{heading} {names}" if (names := listed(items, MOST_NAMED)) else ""


def results_of(run: Run) -> list[Result]:
    """Every call that was tried, in order."""
    return [result for step in run.steps for result in step.results() if not result[1].skipped]


def changed_files(results: list[Result]) -> tuple[dict[str, str], ...]:
    """Each file once. One that was created and deleted again is left out."""
    first: dict[str, str] = {}
    last: dict[str, str] = {}
    for file in (file for _, seen in results for file in seen.changed or ()):
        first.setdefault(file["path"], file["change"])
        last[file["path"]] = file["change"]
    by_existence = {(False, True): "created", (True, True): "edited", (True, False): "deleted"}
    net = {p: by_existence.get((first[p] != "created", last[p] != "deleted")) for p in first}
    return tuple({"path": path, "change": change} for path, change in net.items() if change)


def unresolved(results: list[Result]) -> list[Result]:
    """The calls that failed or were denied, and that no later one made good."""
    return [
        failure
        for at, failure in enumerate(results)
        if not failure[1].ok
        and not any(_makes_good(later, failure) for later in islice(results, at + 1, None))
    ]


def _makes_good(later: Result, failure: Result) -> bool:
    """A call is known by its tool and by its subject: its path, or else its first argument."""
    (action, seen), (failed, error) = later, failure
    key = "path" if "path" in failed.args else next(iter(failed.args), "")
    wanted, subject = str(failed.args.get(key)), str(action.args.get(key))
    if not seen.ok:
        return False
    if action.tool != failed.tool:
        return any(file["path"] == wanted for file in seen.changed or ())
    if key == "command":
        return subject == wanted or _covers(subject, wanted)
    suggested = rf"(?<![\w./-]){re.escape(subject)}(?![\w/-]|\.\w)"  # "Did you mean notes.txt?"
    return subject == wanted or bool(key == "path" and re.search(suggested, error.text))


def _covers(later: str, failed: str) -> bool:
    """`pytest -q` covers `pytest -q tests/test_a.py`. `pytest --version` does not."""
    # The last command of a line gives it its status.
    new, old = (re.split(r"&&|;|\n", line.strip())[-1].split() for line in (later, failed))
    start, whole = ([word for word in words if not word.startswith("-")] for words in (new, old))
    return bool(start) and whole[: len(start)] == start and set(new) <= set(old)
