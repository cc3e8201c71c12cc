"""The screens as text. After a deliberate change: pytest tests/app --snapshot-update"""

import re

import pytest

from tests.app.driver import opened


def steady(text):
    """Without what differs from run to run."""
    text = re.sub(r" +(\S+ · )?[\d.]+ m?s\b", " TIME", text)
    return re.sub(r" +(step \d.*?) +~[\d,]+ tokens.*", r" \1", text)


@pytest.mark.parametrize(
    ("name", "size", "keys", "last"),
    [
        ("welcome", (80, 24), [], "Demos"),
        ("smallest", (60, 15), [], "Demos"),
        ("capital", (80, 24), ["enter"], "Tools: search"),
        ("stumble", (140, 40), [*["down"] * 5, "enter"], "Tools: list_alerts"),
        ("budget", (80, 24), [*["down"] * 4, "enter"], "4 more steps"),
        ("picker", (80, 24), ["ctrl+o"], "no server"),
        ("help", (80, 24), ["f1"], "Typing"),
    ],
    ids=lambda value: (
        value if isinstance(value, str) and value.islower() and value.isalpha() else ""
    ),
)
async def test_screen(name, size, keys, last, snapshot, monkeypatch):
    monkeypatch.setattr("tui.present.cards.duration", lambda seconds: "1 ms")
    async with opened(size=size, traces=False) as app:
        await app.press(*keys)
        await app.sees(last)
        await app.gone("esc stop")
        assert steady(app.text) == snapshot
