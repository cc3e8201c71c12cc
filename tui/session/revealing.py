"""`/reveal`: the user lets one secret through on purpose."""

from agent import keys
from agent.files import InputError
from agent.text import clip


def how() -> str:
    names = clip(", ".join(keys.hidden_names()), 200) or "none"
    return f"Name a variable or a key file, or give a secret's first characters. Known: {names}."


def reveal(name: str) -> str:
    """Returns what was done, in words."""
    if name.strip() in keys.VARIABLES:
        raise InputError("A provider's key is never revealed.")
    if name.strip() not in keys.hidden_names() and len(name.strip()) < keys.SHORTEST_PART:
        raise InputError(how())
    keys.reveal(name)
    return "That secret is no longer hidden, until exit. Have the model read it again."
