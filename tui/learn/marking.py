"""Check an exercise, for the app and the command line alike."""

from collections.abc import Awaitable, Callable

from tui.learn.cases import CASES, own_task
from tui.learn.check import Check
from tui.learn.exercises import EXERCISES, Exercise
from tui.learn.folder import Folder
from tui.present.cards import Card

Run = Callable[[Check], Awaitable[bool]]  # shows a check's run; False if it did not get to its end
OWN_AGENT = "That is your own agent, on a real model. Whether its answer is right, you must judge."


def fault_of(exercise: Exercise, folder: Folder) -> Check:
    """The run that shows what the exercise cures."""
    return Check(exercise.start, folder.path, CASES[exercise.number - 1]()[:1])


async def mark(exercise: Exercise, folder: Folder, run: Run) -> Card:
    """The verdict on the learner's code. A pass is noted in their progress."""
    code, cases, last = folder.code(), CASES[exercise.number - 1](), exercise is EXERCISES[-1]
    finished = await run(check := Check(code, folder.path, cases))
    if last and finished and not check.fault:
        finished = await run(check := Check(code, folder.path, [own_task(check.value)], live=True))
    if not finished:
        return Card("stopped", "Not checked", "The check did not get to its end.")
    if check.fault:
        return check.fault
    folder.mark_passed(exercise)
    said = OWN_AGENT if last else f"All {len(cases)} cases."
    return Card("answer", "Passed", f"{exercise.name}. {said}", open=True)
