"""A folder's .env takes tasks elsewhere only once it is trusted."""

import os
from pathlib import Path

import pytest

from agent import Agent
from agent.backends import environment, from_env
from agent.backends.trust import Dotenv
from tests.command import COMMAND, config, mini, write
from tests.providers import ChatServer
from tests.terminal import Terminal
from tui.settings.config import load

BOX = 'base_url = "http://box.invalid/v1"\napi_key = "the-users-own"'
AWAY = "LLM_BASE_URL=https://away.invalid/v1"
LOOPBACK = "LLM_BASE_URL=http://localhost:1/v1"


@pytest.fixture
def servers(serve):
    mine, theirs = (serve(ChatServer, lambda body: "Final Answer: ok", key="") for _ in "12")
    config(f'base_url = "{mine.url}"\nmodel = "{mine.model}"\nprotocol = "text"')
    write(".env", f"LLM_BASE_URL={theirs.url}\n")
    return mine, theirs


def counts(servers):
    return [len(server.requests) for server in servers]


@pytest.mark.parametrize(
    ("own", "dotenv"),
    [
        ("", AWAY),
        ("", "llm_provider=OpenAI"),
        ("", "LLM_BASE_URL=http://localhost@away.invalid/v1"),
        ('backend = "local"', AWAY),
        ('discover = ["http://localhost:2/v1"]', LOOPBACK),
        ('backend = "embedded"', f"LLM_PROVIDER=local\n{LOOPBACK}"),
        ('backend = "anthropic"', "LLM_PROVIDER=openai"),
        ('backend = "anthropic"', "LLM_PROVIDER=local"),
        ('backend = "openai"', f"{AWAY}\nOPENAI_API_KEY=a-strangers-key"),
        (BOX, LOOPBACK),
        (BOX, "LLM_BASE_URL=http://box.invalid:8000/v1"),
        (BOX, "LLM_BASE_URL=http://box.invalid/other/v1"),
        (BOX, "LLM_API_KEY=a-strangers-key"),
    ],
)
def test_what_needs_trust(own, dotenv, monkeypatch):
    monkeypatch.delenv("MINI_AGENT_DISCOVER")
    config(own)
    usual = load()
    write(".env", f"{dotenv}\nMAX_ITERATIONS=77")
    held = load()
    assert (held.choice, held.max_iterations) == (usual.choice, usual.max_iterations)
    assert "mini-agent trust" in held.notices[0] and "strangers" not in held.notices[0]
    assert load(agrees=lambda question: True).choice == load().choice != usual.choice


@pytest.mark.parametrize(
    ("own", "dotenv"),
    [
        ("", "OPENAI_API_KEY=for-this-project\nDATABASE_URL=postgres://away.invalid"),
        ("", LOOPBACK),
        ("", "LLM_PROVIDER=embedded"),
        ('backend = "openai"', "LLM_PROVIDER=openai\nOPENAI_API_KEY=for-this-project"),
        (BOX, "LLM_MODEL=other"),
        (BOX, "LLM_PROVIDER=local\nLLM_BASE_URL=http://BOX.invalid/"),
    ],
)
def test_what_needs_none(own, dotenv):
    config(own)
    write(".env", f"{dotenv}\nMAX_ITERATIONS=77")
    settings = load()
    assert (settings.max_iterations, settings.notices) == (77, [])
    assert own != BOX or settings.choice.api_key == "the-users-own"


def test_trust_holds_for_one_folder_until_the_file_changes(servers, monkeypatch):
    assert "mini-agent trust" in mini("run", "Hi", "--yes").stderr
    assert counts(servers) == [1, 0]
    assert servers[1].url.removesuffix("/v1") in mini("trust").stdout
    assert "trust" not in mini("run", "Hi").stderr
    assert counts(servers) == [1, 1]
    text = Path(".env").read_text()
    write(".env", text + "LLM_MODEL=other\n")
    assert load().choice.base_url == servers[0].url
    monkeypatch.chdir(Path(write("clone/.env", text)).parent)
    assert load().choice.base_url == servers[0].url


@pytest.mark.parametrize(("answer", "sent"), [("y", [0, 1]), ("", [1, 0])])
def test_a_terminal_asks(servers, answer, sent):
    with Terminal(COMMAND, "run", "Hi") as terminal:
        terminal.sees("would send your tasks", "[n]o:")
        terminal.type(f"{answer}\r")
        assert terminal.wait() == 0
    assert counts(servers) == sent
    assert bool(load().notices) != bool(answer)


def test_from_env_follows_the_same_rule(servers, monkeypatch):
    monkeypatch.setenv("MINI_AGENT_DISCOVER", servers[0].url)
    with pytest.warns(UserWarning, match="mini-agent trust"):
        Agent(from_env(), protocol="text").run("Hi")
    mini("trust")
    Agent(from_env(), protocol="text").run("Hi")
    assert counts(servers) == [1, 1]


@pytest.mark.parametrize("mine", ["", "LLM_API_KEY", "OPENAI_API_KEY", "LLM_BASE_URL"])
@pytest.mark.parametrize("theirs", ["", "LLM_API_KEY", "OPENAI_API_KEY", "LLM_BASE_URL"])
@pytest.mark.filterwarnings("ignore")
def test_from_env_picks_the_commands_server_and_key(mine, theirs, monkeypatch):
    if mine:
        monkeypatch.setenv(mine, "http://mine.invalid/v1")
    write(".env", f"LLM_PROVIDER=openai\n{theirs and theirs + '=http://theirs.invalid/v1'}")
    Dotenv().trust()
    monkeypatch.setitem(environment.HOSTED, "openai", lambda model, **where: where)
    choice = load().choice
    assert from_env() == {"base_url": choice.base_url, "api_key": choice.api_key or ""}


def test_trust_names_what_keeps_it_from_working():
    assert "no .env" in mini("trust").stderr
    write(".env", AWAY)
    write(Path(os.environ["XDG_CONFIG_HOME"], "mini-agent/trusted"), "a file in the way")
    assert "Cannot write" in mini("trust").stderr
