"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agent import events
from tests.command import COMMAND, config, mini, write
from tests.terminal import Terminal
from tui.commands import COMMANDS
from tui.commands.usage import parse
from tui.session.conversations import script
from tui.settings.config import load

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


@pytest.fixture(autouse=True)
def examples():
    shutil.copytree(ROOT / "examples", "examples")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_print_what_their_comments_say(page):
    code = "\n".join(blocks(page, "python"))
    done = subprocess.run(
        [sys.executable, write("example.py", code)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == re.findall(r"# prints: (.*)", code)


def test_the_readmes_tool_can_be_called():
    file = write("mine.py", *blocks(ROOT / "README.md", "python"))
    assert mini("tools", "call", "mean", "[2, 4, 9]", "--tools", file).stdout == "5.0\n"


@pytest.mark.parametrize("name", ["workshop.md", "debugging.md"])
def test_shell_examples_show_what_their_comments_say(name):
    """Each runs on a terminal, as a reader would run it."""
    config("pace = 0")
    lines = "".join(blocks(ROOT / "docs" / name, "sh")).splitlines()
    assert lines
    for line in lines:
        program, *args = shlex.split(line, comments=True)
        if program == "cp":
            shutil.copy(*args)
            continue
        said = re.search(r'# (?:exit status (\d), )?shows "(.*)"$', line)
        assert said, f"{line} does not say what it shows"
        with Terminal(COMMAND, *args, size=(120, 50)) as terminal:
            terminal.sees(said[2])
            terminal.type("\x11")  # leaves the app, if this opened it
            assert terminal.wait() == int(said[1] or 0), line


def command_lines(pages):
    """What follows `mini-agent` in each line of a shell block, and in each code span."""
    for page in pages:
        shell = "\n".join(blocks(page, "(?:sh|console|bash)"))
        yield from re.findall(r"(?m)(?:^|[$|] |\$\()mini-agent( [^|)\n]*|$)", shell)
        spans = re.findall(r"`mini-agent( [^`]*)`", page.read_text("utf-8"))
        yield from (span for span in spans if span.strip() not in COMMANDS)  # a mere name


def test_every_documented_command_line_is_taken():
    released = (ROOT / "tests/released_commands.txt").read_text("utf-8").splitlines()
    lines = {*command_lines(PAGES), *released}
    assert len(lines - set(released)) > 40
    for line in lines:
        words = shlex.split(line, comments=True)
        if not {"--help", "--help-all"} & set(words):
            command = parse(words)[0].__name__.rpartition(".")[2]
            assert command == (words[0] if words and words[0] in COMMANDS else "start"), line


def test_the_workshops_forged_observation_is_cut():
    text = mini("demo", "examples/forged.json").stdout
    assert ("Observation 1: 1411381" in text, "1410981" in text) == (True, False)


def test_the_example_settings_and_script_load():
    file = config(*blocks(ROOT / "docs/settings.md", "toml"))
    settings = load()
    assert (settings.notices, settings.choice.window) == ([], 32768)
    shutil.copy("examples/my_tools.py", file.parent)
    saved = write("saved.json", blocks(ROOT / "docs/formats.md", "json")[1])
    assert script.load(Path(saved)).task and mini("test", saved).returncode == 0


def test_every_event_field_is_documented():
    rows = (ROOT / "docs/formats.md").read_text("utf-8").splitlines()
    for name, kind in events.TYPES.items():
        (row,) = (row for row in rows if row.startswith(f"| `{name}` |"))
        assert set(
            re.findall(r"`(\w+)`", row.split("|")[2])
        ) == kind.__dataclass_fields__.keys() - {"step", "type"}


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"(?m)^python3 .*pytest.*$", (ROOT / "README.md").read_text("utf-8"))
    assert command in (ROOT / ".ci/run").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert not re.search(r"(?m)^[<>]{7} ", page.read_text("utf-8")), "a merge is unfinished"
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
