"""What a day's work needs: to read, to search, to write, and to come back."""

from tests.app.driver import opened
from tests.command import COMMAND, script
from tests.terminal import Terminal

DONE = "Final Answer: over"


async def test_clear_model_and_exit():
    async with opened(task="Go", script=script(DONE)) as app:
        await app.sees("over")
        await app.send("/clear")
        await app.sees("Demos")
        await app.send("/model")
        await app.sees("Backend and model")
        await app.press("escape")
        await app.send("/exit")
        await app.until(lambda: app.app.return_code == 0)


def test_learn_opens_the_course_and_comes_back_to_the_conversation():
    with Terminal(COMMAND, "Go", "--script", script(DONE)) as terminal:
        terminal.sees("over")
        terminal.type("/learn\r")
        terminal.sees("h hint", "l lesson")
        terminal.type("\x11")
        terminal.sees("over", "^n new")
        terminal.type("/exit\r")
        assert terminal.wait() == 0 and terminal.restored()
