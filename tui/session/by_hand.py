"""`!command`: a person's own shell command, which the model is then told about."""

from agent.act import call
from agent.events import Action
from agent.files import InputError
from tui.session.toolbox import Toolbox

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
