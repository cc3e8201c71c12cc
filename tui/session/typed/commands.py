"""What a person does by hand: `!command` in the shell, and `/reveal` for one secret."""

from agent import keys
from agent.act import call
from agent.events import Action
from agent.support.files import InputError
from agent.support.text import clip
from tui.session.assembly.toolbox import Toolbox

LONGEST = 6_000  # characters of the output that the model is shown


async def report_of(command: str, toolbox: Toolbox) -> str:
    """Run the command, and put it with its output in words for the model."""
    bash = toolbox.bash
    if bash is None or toolbox.barred(bash):
        raise InputError("There is no bash here, or --read-only has switched it off.")
    action = Action(0, "by_hand", bash.name, {"command": command})
    output = (await call(bash.for_the_user(), action)).text
    if len(output) > LONGEST:
        output = f"{output[: LONGEST // 2]}\n[…]\n{output[-LONGEST // 2 :]}"
    return f"I ran `{command}`. {output}"


def how_to_reveal() -> str:
    names = clip(", ".join(keys.hidden_names()), 200) or "none"
    return f"Name a variable or a key file, or give a secret's first characters. Known: {names}."


def reveal(name: str) -> str:
    """Returns what was done, in words."""
    if name.strip() in keys.VARIABLES:
        raise InputError("A provider's key is never revealed.")
    if name.strip() not in keys.hidden_names() and len(name.strip()) < keys.SHORTEST_PART:
        raise InputError(how_to_reveal())
    keys.reveal(name)
    return "That secret is no longer hidden, until exit. Have the model read it again."
