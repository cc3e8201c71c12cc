"""The real engine, on a tiny model."""

import asyncio
import itertools
import os
import re
import signal
import subprocess
import sys
from contextlib import aclosing
from typing import Literal

import httpx2
import psutil
import pytest

from agent import Agent, keys, tool
from agent.backends import Embedded, catalogue
from agent.backends.embedded import engine, machine, prompt_cache
from agent.backends.embedded.machine import cores as usable_cores
from agent.conversation.history import History
from tests.app.driver import opened
from tests.command import mini, start, wait_for
from tests.embedded import tiny
from tests.helpers import collect, of
from tools.calculator import Calculator
from tools.word_count import WordCount


async def run(file, task="Hello", tools=None):
    """One task on a new engine, as a new process would run it."""
    async with aclosing(Embedded(file)) as backend:
        reports = []
        backend.report = lambda doing, done, total: reports.append(total)
        events = await collect(Agent(backend, tools or [Calculator()]).stream(task))
        assert events[-1].answer == tiny.ANSWER, events[-1].message
        return of(events, "usage")[0], any(reports)


def states():
    return sorted(catalogue.prompts_folder().glob("*.state"))


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("family", ["llama", "smollm3", "qwen3"])
def test_one_engine_answers_run_after_run(family):
    backend = Embedded(tiny.model(family=family))
    agent = Agent(backend, [Calculator()])
    first = agent.run("Hello")
    process = backend._engine.process
    assert (first.answer, first.end.cost, agent.run("Again").answer) == (
        tiny.ANSWER,
        0,
        tiny.ANSWER,
    )
    assert backend._engine.process is process
    asyncio.run(backend.aclose())
    assert process.poll() is not None


async def test_it_listens_on_loopback_and_only_we_have_its_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    async with aclosing(Embedded(tiny.model())) as backend:
        await backend.describe()
        child, key = psutil.Process(backend._engine.process.pid), backend._engine.key
        assert {c.laddr.ip for c in child.net_connections()} == {"127.0.0.1"}
        stranger = httpx2.post(f"{backend._engine.url}/completion", json={"prompt": "a"})
        assert stranger.status_code == 401
        seen = f"{child.cmdline()} {child.environ()} {engine.log_file().read_text()}"
        assert "model loaded" in seen and key not in seen and "sk-test" not in seen
        assert keys.redact(key) == "[key hidden]"


async def test_a_new_engine_reads_only_the_task():
    file = tiny.model()
    (_, first_read), (usage, second_read) = await run(file), await run(file, "Hi")
    assert (first_read, second_read, len(states())) == (True, False, 1)
    assert usage.input_tokens > 400 and usage.input_tokens - usage.cached_tokens < 25


async def test_the_saved_state_holds_no_task_and_belongs_to_one_prefix_and_model(monkeypatch):
    file = tiny.model()
    await run(file, "x" * 2000)
    (saved,) = states()
    saved_size = saved.stat().st_size
    saved.unlink()
    await run(file)
    assert states()[0].stat().st_size == saved_size
    assert (await run(file, tools=[WordCount()]))[1]
    assert (await run(tiny.model(layers=2)))[1]
    monkeypatch.setattr(machine, "engine_version", lambda: "another")
    assert (await run(file))[1]
    assert len(states()) == 4


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-99] + b"\xff" * 99],
    ids=["cut short", "empty", "wrong bytes"],
)
async def test_a_damaged_state_is_built_again(damage):
    await run(file := tiny.model())
    (saved,) = states()
    saved.write_bytes(damage(saved.read_bytes()))
    assert [(await run(file))[1] for _ in range(2)] == [True, False]
    assert len(states()) == 1


async def test_the_folder_of_states_is_capped(monkeypatch):
    await run(file := tiny.model())
    (oldest,) = states()
    monkeypatch.setattr(prompt_cache, "LARGEST_FOLDER", oldest.stat().st_size)
    await run(file, tools=[WordCount()])
    assert len(states()) == 1 and not oldest.exists()


async def test_a_models_folder_that_cannot_be_written_only_costs_time(monkeypatch):
    monkeypatch.setenv("MINI_AGENT_MODELS", str(file := tiny.model()))
    assert [(await run(file))[1] for _ in range(2)] == [True, True]


async def test_later_steps_follow_ups_and_forks_reuse_what_was_read():
    file = tiny.model("tiny.gguf", 'Action: calculator(expression="1+1")')
    async with aclosing(Embedded(file)) as backend:
        agent = Agent(backend, [Calculator()], max_iterations=2, guards=[])
        events = await collect(agent.stream("Add " * 50)) + await collect(agent.stream("More"))
        usages = of(events, "usage")
        assert len(usages) == 4
        for before, after in itertools.pairwise(usages):
            assert after.cached_tokens >= before.input_tokens
        agent.history = History(events[: events.index(of(events, "observation")[0]) + 1])
        (forked,) = of(await collect(agent.resume(1)), "usage")
        assert forked.cached_tokens >= usages[0].input_tokens


async def test_the_inspector_shows_the_raw_prompt_and_forks_from_a_runner_up():
    async with opened(
        task="Hello", backend="embedded", model=str(tiny.model()), only="calculator"
    ) as app:
        await app.sees(tiny.ANSWER, "own knowledge")
        await app.press("tab", "i", "4")
        await app.sees("Task: Hello<|im_end|>", "<|im_start|>assistant")
        await app.press("5")
        await app.sees("chosen", "100.0%", "<0.1%", "underlined")
        other = app.app.screen._tokens[0].runners_up[1].text
        await app.press("2")
        await app.sees("What if it had picked", "branch 2/2")
        await app.until(lambda: app.controller.history.run.steps)
        assert other and app.controller.history.run.steps[0].reply.text.startswith(other)


@pytest.mark.parametrize(("kind", "allowed"), [('a\\"b', True), ("other", False)])
async def test_the_engine_keeps_a_small_model_to_a_parameters_choices(kind, allowed):
    reply = f'Thought: So.\nAction: city(user_id=5, kind="{kind}")'
    file = tiny.model(catalogue.DEFAULT.file, reply)

    @tool
    def city(user_id: int, kind: Literal['a"b', "é"], more: list[str] | None = None): ...

    async with aclosing(Embedded(file)) as backend:
        events = await collect(Agent(backend, [city], max_iterations=1).stream("Where is user 5?"))
    assert events[-1].reason != "error"
    assert (reply in of(events, "reply")[0].text) is allowed


async def test_a_catalogue_models_protocol_never_changes():
    model = next(model for model in catalogue.CATALOGUE if model.prompting.protocol == "native")
    tiny.model(model.file, 'Action: calculator("1+1")')
    async with aclosing(Embedded(model.name)) as backend:
        events = await collect(
            Agent(backend, [Calculator()], max_iterations=2, guards=[]).stream("Add")
        )
    first, second = of(events, "prompt")
    assert first.tools and (second.system, second.tools, of(events, "notice")) == (None, None, [])


async def test_a_crash_ends_the_run_with_its_cause_and_the_next_run_restarts():
    async with aclosing(Embedded(file := tiny.model("tiny.gguf", " on", endless=True))) as backend:
        agent, events = Agent(backend), []
        async for event in agent.stream("Hello"):
            events.append(event)
            if event.type == "delta":
                backend._engine.process.kill()
        assert events[-1].reason == "error"
        assert [notice.kind for notice in of(events, "notice")] == ["partial"]  # and no retry
        assert "SIGKILL" in events[-1].message and str(engine.log_file()) in events[-1].message
        tiny.model(file)
        assert (await collect(agent.resume()))[-1].answer == tiny.ANSWER


@pytest.mark.parametrize("task", ["Hello", "zq " * 2000], ids=["writing", "reading"])
async def test_a_cancel_stops_the_engine_computing(task):
    async with aclosing(Embedded(tiny.model("t.gguf", " on", endless=True, layers=80))) as backend:
        agent = Agent(backend)
        await agent.warm_up()
        running = asyncio.create_task(collect(agent.stream(task)))

        async def logged(text):  # once for the warm-up, and once for the task
            while engine.log_file().read_text().count(text) < 2:
                await asyncio.sleep(0.02)

        await logged("processing task")
        agent.cancel()
        assert (await running)[-1].reason == "cancelled"
        await logged("stop processing")
    held = re.findall(r"stop processing: n_tokens = (\d+)", engine.log_file().read_text())
    assert int(held[-1]) < 4000  # neither the task nor the reply came to its end


def test_the_engine_dies_with_a_parent_that_is_killed():
    file = tiny.model("tiny.gguf", " on", endless=True, layers=80)
    with start("run", "Hello", "--model", file, "--only=calculator") as parent:
        (child,) = wait_for(psutil.Process(parent.pid).children)
        wait_for(lambda: "processing task" in engine.log_file().read_text())
        os.kill(parent.pid, signal.SIGKILL)
    assert wait_for(lambda: ended(child))


def test_a_model_that_does_not_fit_is_refused_before_loading(monkeypatch):
    file = tiny.model(layers=3)
    cache = 2 * 3 * tiny.WIDTH * 2 * 4096  # keys and values, layers, width, bytes, tokens
    assert machine.needed(file, 4096) == file.stat().st_size + cache + machine.WORKING_MEMORY
    monkeypatch.setattr(machine, "free_memory", lambda: machine.needed(file, 5000))
    assert engine.window_for(file) == 4096
    monkeypatch.setattr(machine, "free_memory", lambda: 10**8)
    message = Agent(Embedded(file)).run("Hello").end.message
    assert "100 MB is free" in message and "--window" in message
    assert not engine.log_file().exists()


@pytest.mark.parametrize(
    ("keep", "cause"), [(0, "not a GGUF model"), (50, "not a GGUF model"), (-999, "incomplete")]
)
def test_half_a_file_is_named(keep, cause):
    file = tiny.model()
    file.write_bytes(file.read_bytes()[:keep])
    done = mini("run", "Hello", "--model", file)
    assert done.returncode == 1 and cause in done.stderr and "tiny.gguf" in done.stderr


@pytest.mark.parametrize(
    ("own", "files", "cores", "free"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/memory.max": "4096"}, 1, 4096),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 6, 10**9),
        (
            "3:cpu,cpuacct:/x\n2:memory:/x",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "8192",
            },
            3,
            8192,
        ),
    ],
)
def test_a_containers_limits_are_obeyed(own, files, cores, free, tmp_path, monkeypatch):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 8)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(6), raising=False)
    usual = psutil.virtual_memory()
    monkeypatch.setattr(psutil, "virtual_memory", lambda: usual._replace(available=10**9))
    assert (usable_cores(), machine.free_memory()) == (cores, free)


def test_a_replay_imports_none_of_it():
    tiny.model(catalogue.DEFAULT.file)
    code = "import sys, tui.cli; tui.cli.main(['demo']); sys.exit(' '.join(sys.modules))"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "agent.loop" in imported
    assert not [n for n in ("xllamacpp", "backends.embedded", "huggingface") if n in imported]
