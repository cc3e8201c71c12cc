"""A task as it was typed, with what its `/skill`, `/server:prompt` and `@path` stand for."""

import re

from agent.support.files import InputError
from agent.support.threads import in_thread
from agent.tool import ToolError
from tui.session.assembly.toolbox import Toolbox
from tui.session.typed import attachments, served
from tui.session.typed.attachments import Attached


def skill_in(task: str, toolbox: Toolbox) -> str:
    command = re.match(r"\s*/(\S+)", task.lower())
    return command[1] if command and command[1] in toolbox.skills.found else ""


async def expanded(task: str, toolbox: Toolbox, piped: str = "") -> tuple[str, Attached]:
    attached = await in_thread(attachments.mentioned, task, toolbox.settings.workspace)
    try:
        skill = (
            f"\n\nFollow this.\n{toolbox.skills.run(n)}" if (n := skill_in(task, toolbox)) else ""
        )
    except ToolError as error:
        raise InputError(str(error)) from None
    return await served.expanded(
        task, attached._replace(text=skill + attached.text + piped), toolbox
    )
