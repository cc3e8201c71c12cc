import psutil
import pytest

from tests.tools import helpers


@pytest.fixture(autouse=True)
def only_its_own_children(monkeypatch):
    """A tool that an earlier test never closed has its processes until it is collected."""
    monkeypatch.setattr(helpers, "EARLIER", psutil.Process().children(recursive=True))
