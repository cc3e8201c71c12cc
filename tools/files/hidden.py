"""A model has read a mark in the place of each secret. What it writes gets the secrets back."""

import re

from agent.keys import HIDDEN, spans
from agent.tool import ToolError

AS_WRITTEN = f" It holds the words {HIDDEN}, and not the secret, which only the user can reveal."


def secrets_in(text: str) -> list[str]:
    """One for each mark that a model is shown. A mark that the text really holds is its own."""
    return [text[start:end] for start, end in spans(text)]


def with_secrets(pattern: str, secrets: list[str]) -> str:
    """A regex in which each mark is a group that matches any of the secrets."""
    values = sorted({*secrets, HIDDEN}, key=len, reverse=True)
    return pattern.replace(re.escape(HIDDEN), f"({'|'.join(map(re.escape, values))})")


def restored(new: str, shown: str, secrets: list[str], *, in_order: bool = False) -> str:
    """Each mark in `new` stands for the secret that follows the same words in `shown`."""
    *parts, last = new.split(HIDDEN)
    if not parts or set(secrets) <= {HIDDEN}:
        return new
    after: dict[str, set[str]] = {}
    for part, secret in zip(shown.split(HIDDEN), secrets, strict=False):
        after.setdefault(_label(part), set()).add(secret)
    options = [after.get(_label(part), set()) for part in parts]
    if all(len(each) == 1 for each in options):
        secrets = [min(each) for each in options]
    elif not (in_order and len(parts) == len(secrets)):
        raise ToolError(
            f"it is not clear which secret each {HIDDEN} stands for, so nothing was written. "
            "Use edit_file on the text around them."
        )
    return "".join(map(str.__add__, parts, secrets)) + last


def _label(before: str) -> str:
    return before.rpartition("\n")[2].strip()
