"""Run tasks through the controller, each in a new conversation and a fresh scratch workspace."""

from dataclasses import replace
from pathlib import Path

from agent.events import RunEnd
from agent.small.wording import admits_failure
from agent.support.threads import in_thread
from tools.files.changing import ChangingTool
from tui.evaluation import scoring
from tui.evaluation.results import Result
from tui.evaluation.scratch import Original
from tui.evaluation.tasks import Task
from tui.session.controller import Controller
from tui.session.undo.journal import Journal
from tui.settings import Choice, Settings


class Trials:
    def __init__(self, settings: Settings, temporary: Path) -> None:
        self._scratch = temporary / "work"
        self._scratch.mkdir()
        own = replace(settings, workspace=self._scratch, scratch=True, step=False, breakpoints=[])
        self.controller = controller = Controller(own)
        # The memory and the snapshots for undo are the user's, and no task may add to them.
        controller.undo.recording.journal = Journal(self._scratch, temporary / "data")
        memory = controller.toolbox.memory
        self._facts, memory.file = memory.read(), temporary / "memory.md"
        for tool in controller.toolbox.all():
            if isinstance(tool, ChangingTool):  # it cannot leave the scratch copy
                controller.toolbox.approvals.tools.add(tool.name)

    async def run(
        self, task: Task, original: Original, side: str, choice: Choice, run: int
    ) -> Result:
        controller = self.controller
        await in_thread(original.copy_to, self._scratch)
        controller.toolbox.memory.write(self._facts)
        await controller.toolbox.own.restart()
        controller.new()
        controller.use(choice)
        if choice.backend == "embedded":  # so that the first task's time is like the others'
            await controller.session.warm_up(choice)
        await controller.run(task.task)
        end = controller.branch.events[-1]
        assert isinstance(end, RunEnd)
        faults = scoring.faults(task, end, self._scratch)
        hedged = end.answer is None or end.unsupported or end.doubt or admits_failure(end.answer)
        return Result(
            side,
            task.id,
            run,
            solved=not faults,
            wrong=bool(faults and not hedged),
            faults=faults,
            answer=end.answer,
            reason=end.reason,
            steps=end.iterations,
            tokens=end.input_tokens + end.output_tokens,
            seconds=end.seconds,
            cost=end.cost,
            trace=end.trace,
        )
