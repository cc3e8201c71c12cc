"""Secrets are hidden whichever tool read them, and are never lost for it. All here are made up."""

import hashlib
import json
import random
import string
import uuid
from pathlib import Path

import pytest

from agent import Agent, keys, tool
from agent.conversation import trace
from agent.keys import HIDDEN, redact
from tests.app.driver import opened
from tests.command import COMMAND, events_of, mini, script, write
from tests.helpers import Scripted
from tests.terminal import Terminal
from tests.tools.helpers import error, text, use
from tools.files import EditFile, FindText, ReadFile, WriteFile
from tools.shell import Bash

ROOT = Path(__file__).parent.parent
chance = random.Random(24)


def made_up(length, start=""):
    return (
        start + "".join(chance.choices(string.ascii_letters + string.digits, k=length - 3)) + "aZ7"
    )


def private_key():
    label, body = "RSA PRIVATE" + " KEY-----", [made_up(64) for _ in range(6)]
    return "\n".join([f"-----BEGIN {label}", *body, f"-----END {label}"]), body


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    for name, kind in {"_names": dict, "_beside_name": set, "_revealed": set}.items():
        monkeypatch.setattr(keys, name, kind())


@tool
def show(command: str) -> str:
    """A tool that knows nothing of secrets."""
    return Path(command.split()[-1]).expanduser().read_text()


@pytest.mark.parametrize("around", ["{}", "see {}, then", '{{"a": "x\\n{}"}}', "\x1b[31m{}\x1b[0m"])
@pytest.mark.parametrize(
    ("start", "length"), [("gh" + "p_", 36), ("gl" + "pat-", 20), ("sk-" + "ant-api03-", 95)]
)
def test_a_token_is_known_by_its_shape(around, start, length):
    assert redact(around.format(made_up(length, start))) == around.format(HIDDEN)


@pytest.mark.parametrize(
    "line",
    [
        *("postgresql+psycopg://ana:{}@db:5432/x", "redis://:{}@cache", "smtp://a:{}@mail"),
        *("  DB_PASSWORD: {}", 'api_key = "{}"'),
    ],
)
def test_a_password_is_known_by_its_place(line):
    assert redact(line.format(made_up(14))) == line.format(HIDDEN) == redact(line.format(HIDDEN))


def test_hashes_uuids_and_code_stay(monkeypatch):
    for name, value in {"PGPASSWORD": "postgres", "MAX_TOKENS": "10000000"}.items():
        monkeypatch.setenv(name, value)
    write(".env", "NODE_ENV=production\nSTAGE=production\nLLM_MODEL=big-120b-instruct\n")
    write(".env.example", "API_KEY=sample-value-1\n")
    reader = ReadFile(Path.cwd())
    plain = [
        *(hashlib.new(name, b"a").hexdigest() for name in ("md5", "sha1", "sha256")),
        *(f"id: {uuid.UUID(int=chance.getrandbits(128))}", "api_key=resolved_api_key2"),
        *("postgres://ana:${PW}@db", "http://user:password@host", "http://host:80/?to=a@b.test"),
        "postgres in production, big-120b-instruct, 10000000, sample-value-1",
        *(file.read_text("utf-8") for file in (ROOT / "agent/backends").rglob("*.py")),
    ]
    assert reader and [each for each in plain if redact(each) != each] == []


def test_a_variable_is_hidden_but_a_command_still_gets_it(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", long := 'plum"' + "orchard")
    monkeypatch.setenv("DB_PASS", short := "ab" + "12")
    assert keys.child_environment()["DEPLOY_TOKEN"] == long
    assert redact(f"{long} {json.dumps(long)}") == f'{HIDDEN} "{HIDDEN}"'
    assert redact(f"DB_PASS={short} room {short}") == f"DB_PASS={HIDDEN} room {short}"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", "PORT=80\nexport DB_PASS='{}' # ours"),
        ("deep/er/.env.local", "STRIPE={}"),
        ("credentials.json", '{{"user": "ana", "clientSecret": "{}"}}'),
        ("secrets.yml", "db:\n  password: {}"),
        ("config/master.key", "{}\n"),
        ("~/.netrc", "machine a.test login ana password {}"),
        ("~/.pgpass", "db:5432:*:ana:{}"),
    ],
)
async def test_a_key_files_value_is_hidden_whichever_tool_shows_it(name, content):
    reader, secret = ReadFile(Path.cwd()), "quiet-" + made_up(8).lower()
    write(Path(name).expanduser(), content.format(secret))
    write("log", f"logged in with {secret}")
    assert await text(show, "log") == await text(reader, "log") == f"logged in with {HIDDEN}"
    assert await text(show, name) == content.format(HIDDEN)


async def test_a_key_file_outside_is_learned_when_a_call_names_it():
    Path("work").mkdir()
    reader, file = ReadFile(Path("work")), Path(write("other/.env", "WORD=plum" + " orchard"))
    assert reader and await text(show, f"cat {file.resolve()}") == f"WORD={HIDDEN}"


async def test_no_part_of_a_private_key_is_shown():
    key, body = private_key()
    write("notes", f"{'filler' * 2000}\n{key}\nend\n")
    said = [
        await text(ReadFile(Path.cwd()), "notes", line=4, lines=2),
        await text(FindText(Path.cwd()), "aZ7"),
        await text(EditFile(Path.cwd()), "notes", "end", "the end"),
        *map(redact, (key[:200], json.dumps(key), key.replace("\n", "\n-"))),
    ]
    assert not [line for line in body if line[:20] in "".join(said)]
    assert await text(FindText(Path.cwd()), "the end") == "notes:10: the end"


@pytest.mark.parametrize(
    ("task", "command"),
    [("Go", "tail -n 4 deploy"), ("Go", "grep aZ7 deploy"), ("@deploy:3-4", ":")],
)
def test_lines_of_a_private_key_are_hidden_without_its_header(task, command):
    key, body = private_key()
    write("deploy", f"For the shop:\n{key}\n")
    replies = script(f"Action: bash('{command}')", DONE)
    shown = mini("run", task, "--script", replies, "--yes", "--format=jsonl").stdout
    assert HIDDEN in shown and not [line for line in body if line in shown]


async def test_a_variable_that_a_command_exports_is_hidden():
    write("word", secret := "quiet-" + made_up(8).lower())
    bash = Bash(Path.cwd())
    try:
        assert HIDDEN in await text(bash, "export SHOP_TOKEN=$(cat word); echo $SHOP_TOKEN")
        question = bash.preview({"command": "ls", "outside": True})
    finally:
        await bash.aclose()
    assert f"SHOP_TOKEN={HIDDEN}" in question and secret not in question


async def test_neither_the_model_nor_the_trace_gets_a_secret(monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", digits := "1357" + "2468")
    write("a", f"{digits} {(token := made_up(36, 'gh' + 'p_'))}")
    model = Scripted('Action: show("a")', "Final Answer: Seen.")
    agent = Agent(model, [show], max_iterations=int(digits))
    await agent.arun(f"Is {token} in a?")
    agent.save("trace.jsonl")
    assert digits not in str(model.requests)
    assert token not in str(model.requests) + Path("trace.jsonl").read_text()
    assert not trace.read(Path("trace.jsonl")).warning


async def test_what_a_model_writes_back_keeps_the_secrets():
    content = f"A_TOKEN={made_up(20)}\r\nURL=pg://ana:{made_up(9)}@old/db\r\nPORT=1\r\n"
    Path(".env").write_bytes(content.encode())
    here = Path.cwd()
    read = await text(ReadFile(here), ".env")
    assert read == f"A_TOKEN={HIDDEN}\nURL=pg://ana:{HIDDEN}@old/db\nPORT=1\n"
    seen = await use(WriteFile(here), ".env", read.replace("=1", "=2"))
    assert f" A_TOKEN={HIDDEN}" in seen.diff
    await text(EditFile(here), ".env", f"ana:{HIDDEN}@old", f"bo:{HIDDEN}@new")
    expected = content.replace("PORT=1", "PORT=2").replace("ana:", "bo:").replace("@old", "@new")
    assert Path(".env").read_bytes().decode() == expected
    assert "not clear" in await error(WriteFile(here), ".env", f"OTHER={HIDDEN}")
    assert "not clear" in await error(EditFile(here), ".env", "A_TOKEN=", f"B={HIDDEN}")
    assert "not the secret" in await text(WriteFile(here), "copy", read)
    assert Path(".env").read_bytes().decode() == expected


@pytest.mark.parametrize("declared", [True, False])
async def test_another_tool_does_not_write_the_mark(declared):
    @tool(changes=declared)
    def store(lines: list[str]) -> None:
        write("a", "\n".join(lines))

    assert "not run" in await error(store, [f"TOKEN={HIDDEN}"])
    assert not Path("a").exists()


async def test_the_user_can_reveal_one():
    first, second, token = made_up(12), made_up(12), made_up(36, "gh" + "p_")
    write(".env", f"A_PASSWORD={first}\nB_PASSWORD={second}\n# {token}")
    reader = ReadFile(Path.cwd())
    keys.reveal("A_PASSWORD")
    assert await text(reader, ".env") == f"A_PASSWORD={first}\nB_PASSWORD={HIDDEN}\n# {HIDDEN}"
    keys.reveal(token[:7])
    assert (await text(reader, ".env")).endswith(f"{HIDDEN}\n# {token}")
    assert {"A_PASSWORD", "B_PASSWORD"} & set(keys.hidden_names()) == {"B_PASSWORD"}


READ_LOG, DONE = "Action: read_file('log')", "Final Answer: over"


def test_a_run_hides_all_that_was_not_revealed_and_keeps_its_json_whole():
    first, second, digits = made_up(12), made_up(12), "1357" + "2468"
    write(".env", f"A_PASSWORD={first}\nB_PASSWORD={second}\n")
    write("log", f"sent {second}")
    replies = script("Action: bash('cat .env; echo $DOOR_PASSWORD')", DONE)
    flags = ("--script", replies, "--yes", "--format=jsonl", f"--max-iterations={digits}")
    done = mini("run", "See @log", *flags, "--reveal", "A_PASSWORD", DOOR_PASSWORD=digits)
    shown = f"A_PASSWORD={first}\nB_PASSWORD={HIDDEN}"
    assert events_of(done, "observation")[0]["text"].endswith(f"{shown}\n{HIDDEN}")
    assert f"sent {HIDDEN}" in events_of(done, "run_start")[0]["task"]
    assert second not in done.stdout + mini("export", "last", "-o", "-").stdout


def test_a_command_is_approved_whole():
    command = "echo x://a:" + "b;date;c@d"
    with Terminal(COMMAND, "run", "Go", "--script", script(f"Action: bash('{command}')")) as shown:
        shown.sees("Allow bash?", command)


async def test_a_secret_is_revealed_in_the_app():
    write(".env", f"A_PASSWORD={(secret := made_up(12))}")
    write("log", f"with {secret}")
    async with opened(script=script(READ_LOG, DONE)) as app:
        await app.send("/reveal")
        await app.sees("Reveal a secret", "A_PASSWORD")
        await app.send("A_PASSWORD")
        await app.sees("no longer hidden")
        await app.send("Go")
        await app.sees(f"with {secret}")
