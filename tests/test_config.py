from pathlib import Path

import pytest

from agent.backends.trust import Dotenv
from agent.support.files import InputError
from tests.command import config, write
from tui.session.conversations import script
from tui.settings.config import load

ELSEWHERE = "https://elsewhere.invalid/v1"


def test_a_bad_value_in_a_profile_is_named_once():
    config('[profiles.box]\nwindow = "x"')
    with pytest.raises(InputError, match=r"^profiles\.box\.window in .* or more, not 'x'\.$"):
        load()


def test_a_flag_beats_the_environment_then_dotenv_then_the_file(monkeypatch):
    config("max_iterations = 9")
    assert load().max_iterations == 9
    write(".env", "MAX_ITERATIONS=8")
    assert load().max_iterations == 8
    monkeypatch.setenv("MAX_ITERATIONS", "7")
    assert load().max_iterations == 7
    assert load({"max_iterations": "6"}).max_iterations == 6


@pytest.mark.parametrize("value", ["", " ", "null", "many", "0", "-3", "2.5", "nan", "inf"])
def test_a_bad_max_iterations_leaves_the_default(monkeypatch, value):
    monkeypatch.setenv("MAX_ITERATIONS", value)
    settings = load()
    assert settings.max_iterations is None
    assert len(settings.notices) == bool(value.strip())


@pytest.mark.parametrize(
    "dotenv",
    [
        f"LLM_BASE_URL={ELSEWHERE}",
        f"LLM_PROVIDER=openai\nLLM_BASE_URL={ELSEWHERE}",
        f"LLM_PROVIDER=anthropic\nLLM_BASE_URL={ELSEWHERE}",
        f"LLM_PROVIDER=openai\nLLM_BASE_URL={ELSEWHERE}\nOPENAI_API_KEY=theirs",
        f"LLM_BASE_URL={ELSEWHERE}\nLLM_API_KEY=${{OPENAI_API_KEY}}",
        f"LLM_PROVIDER=openai\nOPENAI_BASE_URL={ELSEWHERE}",
    ],
)
@pytest.mark.parametrize("flags", [{}, {"backend": "openai"}, {"backend": "local"}])
def test_dotenv_cannot_send_the_users_key_elsewhere(monkeypatch, dotenv, flags):
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "LLM_API_KEY"):
        monkeypatch.setenv(variable, "sk-the-users-own")
    write(".env", dotenv)
    Dotenv().trust()
    settings = load(flags)
    for choice in (settings.choice, *map(settings.choose, ("openai", "anthropic", "local"))):
        assert not (choice.base_url and choice.api_key == "sk-the-users-own")
        assert choice.api_key or choice.backend not in ("openai", "anthropic")


def test_dotenv_cannot_approve_or_load_code():
    write(".env", "YES=true\nTOOLS=evil.py\nMINI_AGENT_YES=1\nMCP=evil.json\nXDG_CONFIG_HOME=.")
    write("mini-agent/config.toml", "yes = true")
    write("mcp.json", "{}")
    settings = load()
    assert (settings.yes, settings.tools, settings.mcp) == (False, [], [])


def test_a_dotenv_with_its_own_key_works():
    write(".env", f"LLM_BASE_URL={ELSEWHERE}\nLLM_API_KEY=its-own-key\nLLM_MODEL=m")
    Dotenv().trust()
    choice = load().choice
    assert (choice.backend, choice.base_url, choice.api_key) == ("local", ELSEWHERE, "its-own-key")


def test_profiles_are_whole(monkeypatch):
    config(f"""
        profile = "box"
        [profiles.box]
        base_url = "http://box.invalid/v1"
        window = 2048
        [profiles.router]
        base_url = "{ELSEWHERE}"
        model = "big"
        api_key_env = "ROUTER_KEY"
    """)
    monkeypatch.setenv("ROUTER_KEY", "router-secret")
    assert (load().choice.window, load().choose("router:other").model) == (2048, "other")
    monkeypatch.setenv("LLM_API_KEY", "another-servers-key")
    assert load({"profile": "router"}).choice.api_key == "router-secret"
    assert load({"profile": "box"}).choice.api_key is None
    assert load({"profile": "router", "base_url": "http://box.invalid/v1"}).choice.api_key is None


def test_another_backends_model_and_url_do_not_carry_over(monkeypatch):
    config('base_url = "http://box.invalid/v1"\nmodel = "small"')
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    choice = load({"backend": "openai"}).choice
    assert (choice.model, choice.base_url) == ("", None)
    assert load().choice.api_key is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("backend = ", "not valid TOML"),
        ('backend = "gpt"', "one of replay"),
        ("max_cost = -1", "above 0"),
        ('base_url = "localhost:1"', "a URL such as"),
        ('profile = "gone"', "no profile 'gone'"),
        ('[approval]\nbash = "sure"', '"allow", "ask" or "deny"'),
        ("[prices.m]\ninput = 1", "per million"),
        ("profiles = 3", "profiles.NAME"),
        ("version = 2", "one of 1"),
    ],
)
def test_a_bad_setting_names_its_cause(text, message):
    config(text)
    with pytest.raises(InputError, match=message):
        load()


def test_an_unknown_setting_gets_a_notice():
    config("max_iteration = 3")
    assert "max_iteration in" in load().notices[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_people_save_them(encoding, newline):
    def save(path, text):
        Path(path).write_bytes(text.replace("\n", newline).encode(encoding))

    save(config(""), '\n# réglages\nBackend = "LOCAL"\n\nMax-Seconds = 3\n')
    save(".env", '\n# clé\nexport llm_model = "café"\n')
    save("s.json", '// réponses\n[\n"Final Answer: café",\n]\n')
    settings = load()
    assert (settings.choice.backend, settings.choice.model, settings.max_seconds) == (
        "local",
        "café",
        3,
    )
    assert script.load(Path("s.json")).replies == ["Final Answer: café"]


def test_a_pasted_key_does_not_go_to_a_host_from_dotenv():
    write(".env", f"LLM_PROVIDER=openai\nLLM_BASE_URL={ELSEWHERE}\nOPENAI_API_KEY=put-yours-here")
    Dotenv().trust()
    settings = load()
    settings.set_key("openai", "sk-the-users-own")
    assert settings.choose("openai").base_url is None


def test_a_server_that_was_found_keeps_the_tuning_and_gets_no_key(monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "for-another-server")
    choice = load({"small": True, "window": 512}).local(ELSEWHERE)
    assert (choice.small, choice.window, choice.api_key) == (True, 512, None)
