"""The screens as text. After a deliberate change: pytest tests/app --snapshot-update"""

import re

import pytest

from tests.app.driver import opened


def steady(text):
    """Without what differs from run to run."""
    text = re.sub(r" +(\S+ · )?[\d.]+ m?s\b", " TIME", text)
    return re.sub(r" +(step \d.*?) +~[\d,]+ tokens.*", r" \1", text)


SCREENS = {  # the size, the keys, and what comes last
    "welcome": ((80, 24), [], "Demos"),
    "smallest": ((60, 15), [], "Demos"),
    "capital": ((80, 24), ["enter"], "Source found"),
    "stumble": ((140, 40), [*["down"] * 5, "enter"], "Source found"),
    "budget": ((80, 24), [*["down"] * 4, "enter"], "4 more steps"),
    "picker": ((80, 24), ["ctrl+o"], "no server"),
    "help": ((80, 24), ["f1"], "Typing"),
}


@pytest.mark.parametrize("name", SCREENS)
async def test_screen(name, snapshot, monkeypatch):
    size, keys, last = SCREENS[name]
    monkeypatch.setattr("tui.present.cards.duration", lambda seconds: "1 ms")
    async with opened(size=size, traces=False) as app:
        await app.press(*keys)
        await app.sees(last)
        await app.gone("esc stop")
        assert steady(app.text) == snapshot
