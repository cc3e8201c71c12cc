"""The app during a long task."""

import threading

import pytest

from tests.app.driver import local, opened
from tests.command import write
from tests.providers import ChatServer


@pytest.mark.parametrize("first", ["Action: calculator('1 + 1')", "Final Answer: Early."])
async def test_text_typed_during_a_run_reaches_the_model(serve, first):
    typed = threading.Event()

    def reply(body):
        if "Use pnpm." in str(body["messages"]):
            return "Final Answer: Heard."
        typed.wait(20)
        return first

    server = serve(ChatServer, reply, key="")
    async with opened(task="Go", **local(server)) as app:
        await app.until(lambda: server.requests)
        await app.send("Use pnpm.")
        await app.sees("reads that at its next step")
        typed.set()
        await app.sees("Heard.")
    assert len(server.requests) == 2


async def test_the_status_line_shows_the_kit_and_the_window(serve):
    server = serve(ChatServer, "Final Answer: Hi.", key="")
    async with opened(small=True, window=8192, **local(server)) as app:
        await app.sees("small kit")
        await app.send("Hello")
        await app.sees("small kit", "done in 1 step", "window ", "From the model's own knowledge")


async def test_a_skill_is_offered_after_a_slash(serve):
    write(".agents/skills/to/SKILL.md", "---\ndescription: Translate.\n---\nUse Welsh.")
    server = serve(ChatServer, "Final Answer: Iawn.", key="")
    async with opened(**local(server)) as app:
        await app.paste("/to")
        await app.sees("Translate.")
        await app.press("enter")
        await app.sees("Iawn.")
    assert "Use Welsh." in str(server.requests[0])
