"""How many tasks a model solves: python benchmarks/tasks.py basic --backend embedded"""

import argparse
import asyncio
import json
import re
import runpy
import tempfile
from pathlib import Path

from agent import Agent
from agent.files import InputError
from tools.builtin import builtin_tools
from tui.session.backends import connect
from tui.settings.config import load

DATA = Path(__file__).with_name("tasks")
SETS = {  # the tasks, and their own tools or the notes that search reads
    "basic": ("basic.jsonl", "notes"),
    "all-tools": ("basic.jsonl", "notes"),
    "held-out": ("held-out.jsonl", "held-out-notes"),
    "other": ("other.jsonl", "depot.py"),
    "other-held-out": ("other-held-out.jsonl", "school.py"),
}
BACKENDS = ("embedded", "local", "openai", "anthropic")
BASIC = ("calculator", "search", "word_count")
ADMITS = re.compile(
    r"(could|can|did|does|do|was|is) ?(not|n't)( be)? (find|found|know|determine|get|read|do|"
    r"available|exist|respond|contain|mention)|can't|cannot|unable|unknown|failed|"
    r"no (information|match|result|record|data|such|order)",
    re.IGNORECASE,
)


def tools_for(name, workspace):
    if (source := DATA / SETS[name][1]).is_file():
        return runpy.run_path(str(source))["TOOLS"]
    tools = builtin_tools(notes=source, workspace=workspace)
    return [tool for tool in tools if name == "all-tools" or tool.name in BASIC]


def solved(task, end):
    """Every expected value is a whole word of the answer. Where there is nothing to find, the
    agent must have tried a tool, must say that it failed, and must offer no figure of its own."""
    if end.answer is None:
        return False
    answer = re.sub(r"(?<=\d),(?=\d{3}\b)", "", end.answer)
    if task["expect"] is None:
        offered = set(re.findall(r"\d+", answer)) - set(re.findall(r"\d+", task["task"]))
        return bool(end.tools_used and ADMITS.search(answer) and not offered)
    whole = r"(?<!\w)(?<!\d\.){}(?:\.0+)?(?!\w|\.\d)"
    return all(re.search(whole.format(re.escape(v)), answer, re.I) for v in task["expect"])


async def score(backend, name, only=(), verbose=False, protocol="auto"):
    tasks = [json.loads(line) for line in (DATA / SETS[name][0]).read_text("utf-8").splitlines()]
    rows = []
    with tempfile.TemporaryDirectory() as workspace:
        tools = tools_for(name, Path(workspace))
        for task in [task for task in tasks if not only or task["id"] in only]:
            # With no hook to approve it, a call that changes something or goes online is denied.
            agent = Agent(backend, tools, max_iterations=6, protocol=protocol)
            events = [event async for event in agent.stream(task["task"])]
            end = events[-1]
            if end.reason == "error":
                raise SystemExit(end.message)
            tokens = end.input_tokens, end.output_tokens
            rows.append((solved(task, end), end.iterations, *tokens, end.seconds))
            print(line(task["id"], "ok" if rows[-1][0] else "FAILED", rows[-1]), flush=True)
            for event in events if verbose else ():
                if event.type in ("reply", "observation", "repair", "hint"):
                    print(f"    {event.type}: {event.text!r}", flush=True)
        for tool in tools:
            await tool.aclose()
    if not rows:
        raise SystemExit(f"The set {name} has no task with such an id.")
    total = [sum(column) for column in zip(*rows, strict=True)]
    print(line(name, f"{total[0]}/{len(rows)}", total), flush=True)


def line(label, verdict, row):
    _, steps, read, written, seconds = row
    tokens = f"{read:7,} tokens in {written:6,} out"
    return f"{label:14} {verdict:7} {steps:3} steps {tokens} {seconds:6.1f} s"


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--backend", choices=BACKENDS, default="local")
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--protocol", choices=["auto", "text", "native"], default="auto")
    parser.add_argument("--tasks", default="", help="only these ids, separated by commas")
    parser.add_argument("--verbose", action="store_true", help="print every step")
    args = parser.parse_args()
    settings = load({"backend": args.backend, "model": args.model, "base_url": args.base_url})
    backend = await connect(settings.choice, settings)
    try:
        for name in args.sets:
            only = args.tasks.split(",") if args.tasks else ()
            await score(backend, name, only, args.verbose, args.protocol)
    finally:
        await backend.aclose()


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except InputError as error:
        raise SystemExit(str(error)) from None
