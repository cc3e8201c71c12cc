"""`mini-agent models` and the first run, through the real command and a loopback hub."""

import importlib.metadata
import signal
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import gguf
import pytest
from packaging.requirements import Requirement

from agent.backends import catalogue
from tests.command import COMMAND, events_of, mini, start, wait_for
from tests.embedded import tiny
from tests.providers import ChatServer, Say
from tests.terminal import Terminal
from tui.cli import main

DEFAULT = catalogue.DEFAULT
READY_MADE, EMBEDDING = catalogue.named("smollm3-3b-gguf"), catalogue.EMBEDDING
QUESTION = f"Download {DEFAULT.name} (6.4 GB) and run it on this machine?"
FEW = "--only=calculator"


def partial():
    return [file for file in catalogue.folder().glob("partial/*/*") if file.stat().st_size]


def row(name):
    return next(line for line in mini("models").stdout.splitlines() if line.startswith(name))


def test_pull_installs_the_default_model_and_builds_its_prompt_cache(hub):
    assert row(DEFAULT.name).split()[1:7] == ["1.9", "GB", "2.9", "GB", "Apache-2.0", "no"]
    assert row(DEFAULT.name).count("default") == 1
    pulled = mini("models", "pull")
    assert pulled.returncode == 0 and "downloading" in pulled.stderr and "ready" in pulled.stdout
    assert not partial() and " yes " in row(DEFAULT.name) and " no " in row(EMBEDDING.name)
    assert not [path for path in hub.asked if "onnx" in path or "GGUF" in path]
    (state,) = catalogue.prompts_folder().iterdir()
    asked = len(hub.asked)
    done = mini("run", "Hello", "--format=jsonl")
    assert events_of(done)[0]["model"] == DEFAULT.name
    assert events_of(done)[-1]["answer"] == tiny.ANSWER
    assert ([*catalogue.prompts_folder().iterdir()], len(hub.asked)) == ([state], asked)

    assert mini("models", "remove", DEFAULT.name.upper()).returncode == 0
    assert not DEFAULT.installed and not state.exists()
    assert "not installed" in mini("models", "remove", DEFAULT.name).stderr


def test_the_original_weights_are_converted_where_there_is_no_gguf(hub):
    other = catalogue.named("smollm2-1.7b")
    hub.repos = {other.weights: tiny.originals()}
    assert mini("models", "pull", other.name, FEW).returncode == 0
    assert tiny.ANSWER in mini("run", "Hello", FEW).stdout and not partial()


def test_the_embedding_model_comes_with_the_default_one_or_by_its_name(hub):
    hub.repos[EMBEDDING.weights] = dict.fromkeys([*EMBEDDING.originals, "other.bin"], b"data")
    assert EMBEDDING.name in mini("models", "pull", FEW).stderr
    assert sorted(file.name for file in EMBEDDING.file.iterdir()) == [*EMBEDDING.originals]
    assert mini("models", "remove", EMBEDDING.name).returncode == 0 and not EMBEDDING.file.exists()
    assert mini("models", "pull", EMBEDDING.name).returncode == 0 and " yes " in row(EMBEDDING.name)


@pytest.mark.parametrize(("family", "rows"), [("llama", [0, 16, 1, 17]), ("qwen3", [0, 1, 2, 3])])
def test_conversion_orders_the_heads_as_llama_cpp_does(family, rows):
    tensors = {t.name: t for t in gguf.GGUFReader(tiny.model(family=family)).tensors}

    def first_rows(name):
        tensor = tensors[f"blk.0.attn_{name}.weight"]
        return [round(v * 64) for v in gguf.dequantize(tensor.data, tensor.tensor_type)[:4, 0]]

    assert (first_rows("q"), first_rows("k"), first_rows("v")) == (rows, rows, [0, 1, 2, 3])


@pytest.mark.parametrize("ranges", [True, False])
def test_a_killed_pull_leaves_no_model_and_the_next_goes_on(hub, ranges):
    hub.flowing.clear()
    with start("models", "pull", READY_MADE.name) as pull:
        wait_for(partial)
        pull.send_signal(signal.SIGKILL)
    kept = partial()[0].stat().st_size
    assert "models pull" in mini("run", "Hello").stderr
    hub.flowing.set()
    hub.ranges = ranges
    assert mini("models", "pull", READY_MADE.name, FEW).returncode == 0
    assert READY_MADE.file.read_bytes() == hub.gguf
    assert hub.starts[-1] == (kept if ranges else 0)


def test_a_download_that_breaks_off_says_so_and_keeps_what_came(hub):
    hub.budget = 20_000
    impatient = "from agent.backends.embedded import hub; hub.WAITS = (0, 0, 0)"
    words = ["models", "pull", READY_MADE.name]
    code = f"{impatient}; import sys, tui.cli; sys.exit(tui.cli.main({words}))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 2 and "broke off" in done.stderr and not READY_MADE.installed
    assert partial()[0].read_bytes() == hub.gguf[:20_000]


def test_two_pulls_at_once_download_once(hub):
    hub.flowing.clear()
    with start("models", "pull", READY_MADE.name, FEW) as first:
        wait_for(partial)
        with start("models", "pull", READY_MADE.name, FEW) as second:
            assert any("waiting for another pull" in line for line in second.stderr)
            hub.flowing.set()
            assert (first.wait(), second.wait()) == (0, 0)
    assert (READY_MADE.file.read_bytes(), hub.sent) == (hub.gguf, len(hub.gguf))


@pytest.mark.parametrize(
    ("fault", "name", "cause"),
    [
        ({"size": 10**15}, READY_MADE.name, "of disk"),
        ({"damage": b"x" * 10**6}, READY_MADE.name, "arrived damaged"),
        ({"repos": {}}, READY_MADE.name, "HTTP 401"),
        ({}, f"{READY_MADE.repo}:Q2_K", "It has: model-f16.gguf"),
        ({}, "gpt-9", f"Use one of {DEFAULT.name}"),
        ({}, "x" * 5000, "There is no model"),
        ({}, "../../outside", "There is no model"),
    ],
    ids=["disk", "damage", "gone", "quant", "name", "long name", "path"],
)
def test_a_pull_that_cannot_work_names_the_cause(hub, fault, name, cause):
    vars(hub).update(fault)
    done = mini("models", "pull", name)
    assert (done.returncode, catalogue.installed(), partial()) == (2, [], [])
    assert cause in done.stderr


@pytest.mark.parametrize(("scheme", "cause"), [("socks5", "be reached"), ("socks", "ALL_PROXY")])
def test_a_socks_proxy_that_does_not_work_is_explained(hub, scheme, cause):
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        proxy = f"{scheme}://127.0.0.1:{bound.getsockname()[1]}"
        done = mini("models", "pull", all_proxy=proxy, http_proxy=proxy, no_proxy="")
    assert done.returncode == 2 and cause in done.stderr and not hub.asked


def test_offline_mode_asks_nobody(hub):
    done = mini("models", "pull", HF_HUB_OFFLINE="1")
    assert "HF_HUB_OFFLINE" in done.stderr and "models import" in done.stderr and not hub.asked


def test_any_repository_can_be_pulled_and_named(hub):
    hub.repos["some/Other-GGUF"] = {"mmproj-Q8_0.gguf": b"eyes", "other.Q8_0.gguf": hub.gguf}
    name = "some/Other-GGUF:q8_0"
    assert f"models pull {name}" in mini("run", "Hello", "--model", name).stderr and not hub.asked
    assert mini("models", "pull", name, FEW).returncode == 0
    assert tiny.ANSWER in mini("run", "Hello", "--model", name.upper(), FEW).stdout


def test_import_copies_a_whole_file_and_refuses_half_a_one():
    file = tiny.model("stick/My Model.GGUF")
    Path("stick/half.gguf").write_bytes(file.read_bytes()[:-999])
    refused = mini("models", "import", "stick/half.gguf")
    assert refused.returncode == 2 and "stick/half.gguf" in refused.stderr and not partial()
    assert mini("models", "import", file, FEW).returncode == 0
    assert [model.name for model in catalogue.installed()] == ["my model"] and file.exists()
    assert "already" in mini("models", "import", file).stderr
    assert "left alone" in mini("models", "remove", file).stderr and file.exists()
    assert tiny.ANSWER in mini("run", "Hello", FEW).stdout


def test_a_running_server_or_a_set_backend_comes_before_an_installed_model(serve):
    tiny.model(DEFAULT.file)
    server = serve(ChatServer, *[Say("Final Answer: served")] * 2, key=None)
    assert "served" in mini("run", "Hello", MINI_AGENT_DISCOVER=server.url).stdout
    assert "replay" in mini("run", "Hello", LLM_PROVIDER="replay").stderr
    server.model = "owner/repo:q4_0"  # Ollama's names look like the hub's
    done = mini("run", "Hello", "--model", server.model, MINI_AGENT_DISCOVER=server.url)
    assert "served" in done.stdout


def test_run_without_a_terminal_prints_the_command_and_downloads_nothing(hub):
    done = mini("run", "Hello", "--yes")
    assert done.returncode == 2 and "mini-agent models pull" in done.stderr and not hub.asked


@pytest.mark.parametrize("answer", ["y", "", "n"])
def test_run_asks_on_a_terminal(hub, answer):
    with Terminal(COMMAND, "run", "Hello", FEW, size=(120, 24)) as terminal:
        terminal.sees(QUESTION)
        assert not hub.asked
        terminal.type(f"{answer}\r")
        assert terminal.wait() == (0 if answer == "y" else 2)
        assert (tiny.ANSWER in terminal.text) == bool(hub.asked) == (answer == "y")


def test_the_apps_first_task_asks_once_is_kept_and_runs(hub):
    hub.flowing.clear()
    with Terminal(COMMAND, FEW) as terminal:
        terminal.sees("Demos")
        terminal.type("My own task\r")
        terminal.sees(QUESTION)
        assert not hub.asked
        terminal.type("y")
        terminal.sees("downloading")
        terminal.type("\x1b")
        terminal.sees("goes on from here", "│ My own task")
        hub.flowing.set()
        terminal.type("\r")
        terminal.sees(QUESTION)
        terminal.type("y")
        terminal.sees("Task", "My own task", tiny.ANSWER, f"embedded: {DEFAULT.name}", "^n new")
        terminal.type("Another\r")
        terminal.until(lambda: terminal.text.count(tiny.ANSWER) == 2)


def test_the_app_warms_an_installed_model_up_and_is_then_idle():
    tiny.model(DEFAULT.file)
    with Terminal(COMMAND, FEW) as terminal:
        terminal.sees(f"Or type a task for embedded: {DEFAULT.name}")
        terminal.until(lambda: [*catalogue.prompts_folder().glob("*.state")])
        terminal.until(lambda: "reading" not in terminal.text and not terminal.read(0.5))
        terminal.type("\x0f")
        terminal.sees("on this machine", "download 1.1 GB or 3.4 GB")


def test_doctor_says_why_there_is_no_engine(monkeypatch, capsys):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    assert "no model yet. Run `mini-agent models pull`" in mini("doctor").stdout
    monkeypatch.setattr(importlib.metadata, "version", absent)
    assert main(["doctor"]) == 0 and "It has wheels for" in capsys.readouterr().out
    assert main(["doctor", "--backend=embedded"]) == 1


@pytest.mark.parametrize(
    ("system", "machine", "version", "wanted"),
    [
        ("linux", "x86_64", "#1 SMP", True),
        ("linux", "aarch64", "#1 SMP", True),
        ("linux", "armv7l", "#1 SMP", False),
        ("win32", "AMD64", "10.0", True),
        ("win32", "ARM64", "10.0", False),
        ("darwin", "arm64", "Darwin Kernel Version 24.1.0:", True),
        ("darwin", "x86_64", "Darwin Kernel Version 21.6.0:", False),
        ("freebsd14", "amd64", "FreeBSD", False),
    ],
)
def test_the_engine_is_required_only_where_it_has_a_wheel(system, machine, version, wanted):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (engine,) = (Requirement(line) for line in project["dependencies"] if "xllamacpp" in line)
    there = {"sys_platform": system, "platform_machine": machine, "platform_version": version}
    assert engine.marker.evaluate(there) == wanted
