"""The built-in demos: scripts, and the tools that each one runs with."""

from pathlib import Path

from agent import Tool
from agent.files import InputError
from tui import script

NAMES = ("capital", "capitale", "repair", "parallel", "runaway", "stumble", "invented")


def load(name: str) -> script.Script:
    if name.lower() not in NAMES:
        raise InputError(f"There is no demo {name!r}. Use {', '.join(NAMES)}, or a script's path.")
    return script.load(Path(__file__).with_name(f"{name.lower()}.json"))


def tools_for(name: str) -> list[Tool]:
    """A demo's tools are its own, so that it plays the same whatever the settings are."""
    from tools.calculator import Calculator
    from tools.search import Search
    from tools.word_count import WordCount

    basic = [Calculator(), Search(), WordCount()]
    if name not in ("stumble", "invented", "repair"):
        return basic
    from tui.demos import props

    simulated = [props.list_alerts, props.query_metrics, props.list_data_sources]
    return [*basic, props.ScratchFile()] if name == "repair" else [*simulated]
