"""Files of an earlier release. Each folder in tests/data is named after the release's commit.

The trace and the script were written by that release, and config.toml is its manual's example.
"""

import json
from pathlib import Path

import pytest

from agent import trace
from tests.command import config, mini
from tui.settings.config import load

RELEASE = Path(__file__).parent / "data/dc28bdb"


def test_every_field_of_the_trace_is_read():
    written = [json.loads(line) for line in (RELEASE / "trace.jsonl").read_bytes().splitlines()]
    read = trace.read(RELEASE / "trace.jsonl")
    assert not read.warning
    for stored, event in zip(written[1:], read.events, strict=True):
        assert stored.items() <= json.loads(json.dumps(event.to_dict())).items()


@pytest.mark.parametrize("format", ["html", "md"])
def test_the_trace_can_be_exported(format):
    assert mini("export", RELEASE / "trace.jsonl", f"--output=run.{format}").returncode == 0
    assert "Observation: 99" in Path(f"run.{format}").read_text("utf-8")


def test_the_script_passes_as_a_test():
    done = mini("test", RELEASE / "script.json", "--yes")
    assert done.returncode == 0, done.stdout


def test_the_settings_hold():
    config((RELEASE / "config.toml").read_text("utf-8"))
    settings = load()
    assert (settings.max_iterations, settings.theme, settings.fallback) == (8, "light", "anthropic")
    assert (settings.choice.base_url, settings.choice.window) == ("http://gpu-box:8000/v1", 32768)
    assert settings.approval["web_*"] == "deny" and not settings.notices
    assert settings.prices == {"qwen/qwen3-32b": {"input": 0.1, "output": 0.3}}
