import gc
import os

import pytest

from tests.providers import serve

__all__ = ["serve"]

SETTINGS = ("LLM_", "OPENAI_", "ANTHROPIC_", "MAX_", "MINI_AGENT_", "SEARXNG_", "SSH_", "XDG_")
# The tests start Python some hundred times, and each would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would look through all that the tests have imported


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, tmp_path_factory):
    """No test sees the user's home, settings, keys, proxies, local servers or model hub."""
    for name in list(os.environ):
        ours = name.startswith((*SETTINGS, "HF_")) and not name.startswith("MINI_AGENT_TEST_")
        if ours or name.lower().endswith("_proxy") or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for kind in ("CONFIG", "DATA", "CACHE", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("MINI_AGENT_DISCOVER", "")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)
