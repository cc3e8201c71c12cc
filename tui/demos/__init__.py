"""The built-in demos: scripts, and the tools that each one runs with."""

import json
from dataclasses import replace
from pathlib import Path

from agent import Tool
from agent.support.files import InputError
from tools.calculator import Calculator
from tools.search import Search
from tools.word_count import WordCount
from tui.demos import props
from tui.session.conversations import script

NAMES = ("capital", "capitale", "repair", "parallel", "runaway", "stumble", "invented")


def load(name: str) -> script.Script:
    if name.lower() not in NAMES:
        raise InputError(f"There is no demo {name!r}. Use {', '.join(NAMES)}, or a script's path.")
    return replace(_script(name.lower()), tools=_tools_for(name.lower()))


def titles() -> dict[str, str]:
    return {name: _script(name).title for name in NAMES}


def _script(name: str) -> script.Script:
    path = Path(__file__).with_name(f"{name}.json")
    return script.from_json(json.loads(path.read_bytes()), path)


def _tools_for(name: str) -> list[Tool]:
    """A demo's tools are its own, so that it plays the same whatever the settings are."""
    if name in ("stumble", "invented"):
        return [props.list_alerts, props.query_metrics, props.list_data_sources]
    basic = [Calculator(), Search(), WordCount()]
    return [*basic, props.ScratchFile()] if name == "repair" else basic
