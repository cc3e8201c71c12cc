import pytest

from tests.providers import serve

__all__ = ["serve"]


@pytest.fixture(autouse=True)
def modern_terminal(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLORTERM", "truecolor")
