"""Apply the rules of approval and the breakpoints, and ask the person if they say so."""

from dataclasses import replace

from agent import Decision, Pause
from agent import events as ev
from agent.pause import NOBODY
from tui.session.conversations.conversation import Conversation
from tui.session.frontend import Audience, Frontend
from tui.session.pausing.approval import Approvals
from tui.session.pausing.breakpoints import Breakpoints
from tui.session.pausing.questions import question_for

MAY_HAVE_RUN = "This call of {tool} may have run already: the program ended before its result."


async def settle(
    pause: Pause,
    approvals: Approvals,
    breakpoints: Breakpoints,
    conversation: Conversation,
    frontend: Frontend,
    audience: Audience,
) -> Decision:
    if isinstance(judged := approvals.judge(pause), Decision):
        return judged
    run, tool = conversation.history.run, pause.tool
    # A changing call that may have run before always needs approval, even with --yes.
    if tool and tool.changes and any(pause.action is a for a in conversation.interrupted):
        frontend.show(ev.Notice(pause.step, MAY_HAVE_RUN.format(tool=tool.name), "warning"))
        judged = replace(judged, needs_approval=True)
    why = breakpoints.hit(judged, run)
    if not (why or judged.needs_approval):
        return Decision()
    answer = await audience.wait_for(frontend.ask(question_for(judged, why, run, approvals)))
    if answer is None:
        return Decision(not judged.needs_approval, NOBODY)
    if tool and pause.action:
        approvals.keep(answer.verdict, tool, pause.action.args)
    if answer.verdict == "run_on":
        breakpoints.running_on = True
    return answer.decision()
