"""How a run ends. All of it comes from the events, none from the model's own account."""

from dataclasses import dataclass

from agent.budget import Stop
from agent.events import Reason, RunEnd
from agent.history import Run, Step
from agent.keys import redact
from agent.record import Record
from agent.text import call_text, clip, valid

MOST_FINDINGS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Result(Record):
    answer: str | None
    reason: Reason
    steps: list[Step]
    end: RunEnd  # the rest: message, findings, unsupported figures, tokens, cost


def run_end(
    run: Run, seconds: float, outcome: str | Stop, unsupported: tuple[str, ...] = ()
) -> RunEnd:
    """The last event of a run that has its answer, or that was stopped."""
    results = [result for step in run.steps for result in step.results()]
    stop = outcome if isinstance(outcome, Stop) else None
    findings = dict.fromkeys(
        f"{clip(call_text(action.tool, action.args), 100)} → {clip(seen.text, 200)}"
        for action, seen in (results if stop else ())
        if seen.ok
    )
    return RunEnd(
        reason=stop.reason if stop else "answered",
        answer=None if stop else str(outcome),
        iterations=len(run.steps),
        unsupported=unsupported,
        message=redact(valid(str(stop or ""))),
        findings=tuple(findings)[-MOST_FINDINGS:],
        tools_used=tuple(action.tool for action, _ in results),
        tools_failed=tuple(action.tool for action, seen in results if not (seen.ok or seen.denied)),
        tools_denied=tuple(action.tool for action, seen in results if seen.denied),
        input_tokens=run.input_tokens,
        output_tokens=run.output_tokens,
        cost=run.cost,
        seconds=round(run.seconds + seconds, 3),
        estimated=run.estimated,
    )
