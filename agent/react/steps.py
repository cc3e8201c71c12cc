"""The odd cases in writing a past step, so that the model reads it as it was meant."""

from typing import Any

from agent.conversation.history import Step
from agent.conversation.protocol import Shown
from agent.events import Observation
from agent.react.parsing.markers import markers
from agent.react.writing import literal, write_call
from agent.support.text import clip

LONGEST_THOUGHT = 600  # characters of a past thought that the model reads again


def thought_line(thought: str) -> str:
    """A thought that itself holds "Action:" or a code fence goes between tags instead."""
    if not _holds_marker(thought) and "```" not in thought and "~~~" not in thought:
        return f"Thought: {thought}"
    tag = next((t for t in ("think", "thinking") if f"</{t}>" not in thought), "reasoning")
    return f"<{tag}>{thought.replace('</reasoning>', '</ reasoning>')}</{tag}>"


def answer_line(answer: str) -> str:
    """An answer that itself holds "Action:" goes in quotes instead."""
    if _holds_marker(answer, harmless=("blob", "reply")):
        return f"Action: Final Answer({literal(answer)})"
    return f"Final Answer: {answer}"


def _holds_marker(text: str, harmless: tuple[str, ...] = ()) -> bool:
    return "</think>" in text or any(marker.kind not in harmless for marker in markers(text, 0))


def short_thought(step: Step) -> str:
    """Of a long thought, only the end, which is its conclusion."""
    if len(step.thought) <= LONGEST_THOUGHT or step.edited:
        return step.thought
    return "…" + " ".join(step.thought[-LONGEST_THOUGHT:].split()[1:])


def short_call(name: str, args: dict[str, Any]) -> str:
    return clip(write_call(name, args), 80)


def result(seen: Observation, shown: Shown) -> str:
    """A failure always opens with "Error"."""
    marked = seen.ok or seen.text.lower().startswith("error")
    return shown(seen) if marked else f"Error: {shown(seen)}"


def rejected_reply(step: Step) -> str:
    said = step.reply.text.strip() or "(no reply)"
    if step.repair and step.repair.guard == "runaway":  # the model would take it up again
        return said[:200] + "…"
    return said
