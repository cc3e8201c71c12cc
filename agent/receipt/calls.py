"""What a run's calls came to: the files that they changed, and the failures that were left."""

import re
from itertools import islice

from agent.conversation.history import Run
from agent.events import Action, Observation

Result = tuple[Action, Observation]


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
