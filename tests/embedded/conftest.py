import pytest

from agent.backends import catalogue
from agent.backends.embedded import machine
from tests.embedded import tiny
from tests.embedded.hub import Hub
from tests.providers import serve

__all__ = ["serve"]


@pytest.fixture(autouse=True)
def engine(monkeypatch):
    pytest.importorskip("xllamacpp", reason="the engine has no wheel for this system")
    # Two threads wait for each other by spinning, which crawls while another test has a core.
    monkeypatch.setattr(machine, "cores", lambda: 1)


@pytest.fixture
def hub(monkeypatch):
    """A hub with a tiny model as the default one's weights, and as its GGUF."""
    hub = Hub()
    hub.gguf = tiny.model("made/tiny.gguf").read_bytes()
    hub.repos[catalogue.DEFAULT.weights] = tiny.originals() | {"onnx.bin": b"not wanted"}
    hub.repos[catalogue.named("smollm3-3b-gguf").repo] = {
        "README.md": b"A model.",
        "model-f16.gguf": b"not this one",
        "model-q4_k_m.gguf": hub.gguf,
    }
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    yield hub
    hub.close()
