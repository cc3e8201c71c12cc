"""Every command, once. The bindings, the palette and the help screen are made from this."""

from typing import NamedTuple


class Command(NamedTuple):
    key: str
    action: str
    title: str
    help: str

    @property
    def word(self) -> str:
        """Its name after a slash."""
        return self.title.lower().replace(" ", "-")

    @property
    def shown(self) -> str:
        return {"escape": "esc"}.get(self.key, self.key.replace("ctrl+", "^"))


# Not ^a and ^b, which screen and tmux take, nor the keys that edit text.
ANYWHERE = [
    Command("escape", "stop", "Stop", "Stop the run and keep its cards"),
    Command("ctrl+g", "do('go_on')", "Go on", "Give a stopped run more steps, or try again"),
    Command("ctrl+n", "new", "New conversation", "Start afresh, at the list of demos"),
    Command("ctrl+o", "do('change_backend')", "Backend", "Choose the backend and the model"),
    Command("ctrl+l", "do('tools')", "Tools", "List the tools, switch them, call one"),
    Command("ctrl+t", "stepping", "Step mode", "Pause before each action and each reply"),
    Command("f4", "do('breakpoints')", "Breakpoints", "Pause at a tool, a step or any failure"),
    Command("f6", "auto", "Auto mode", "Allow what is contained and can be undone"),
    Command("", "do('jobs')", "Jobs", "List what runs in the background, and stop it"),
    Command("ctrl+f", "do('find')", "Find", "Search the conversation, also what is folded"),
    Command("ctrl+x", "edit_task", "Edit", "Write the task in your $EDITOR"),
    Command("", "do('export')", "Export", "Write this branch as an HTML or Markdown file"),
    Command("ctrl+r", "do('browse')", "Traces", "Find an earlier run and open it"),
    Command("ctrl+s", "do('save')", "Save as replay", "Keep this run as a demo and a test"),
    Command("f9", "do('undo')", "Undo", "Put back the files that the last step changed"),
    Command("", "do('redo')", "Redo", "Bring back the changes that were undone last"),
    Command("", "do('diff')", "Diff", "Show all that this conversation has changed"),
    Command("", "do('instructions')", "Instructions", "Edit what the model is always told"),
    Command("", "do('memory')", "Memory", "Read and edit what is remembered"),
    Command("", "do('reveal')", "Reveal", "Stop hiding one secret from model and trace"),
    Command("f2", "source", "Loop source", "Follow the run in the loop's own code"),
    Command("f5", "next_source", "Next source file", "Show loop.py, think.py, act.py or prompt.py"),
    Command("f8", "do('guards')", "Guards", "Switch a guard or the stop sequence off"),
    Command("f3", "theme", "Theme", "Dark, light, or high contrast"),
    Command("", "presenter", "Presenter mode", "High contrast, step mode and less chrome"),
    Command("", "do('learn')", "Learn", "The course: build an agent of your own"),
    Command("f1", "help", "Help", "Show the keys"),
    Command("ctrl+q", "app.quit", "Quit", "Leave the app"),
]
ON_A_CARD = [
    Command("i", "do('inspect')", "Inspect", "The step's request, raw reply and results"),
    Command("e", "do('edit')", "Edit and fork", "Change the card and run on from there"),
    Command("r", "do('rerun')", "Run again", "Run the action again, with today's code"),
    Command("b", "do('fork_backend')", "Fork to a backend", "Run on from here with another model"),
    Command("p", "do('fork_instructions')", "Fork with instructions", "Run on with new ones"),
    Command("c", "on_cards('copy')", "Copy", "Copy the card's text"),
    Command("C", "on_cards('copy_code')", "Copy code", "Copy the card's next block of code"),
    Command("f", "on_cards('figure')", "Find a figure", "Jump to the source of the next figure"),
    Command("[", "do('switch', -1)", "Previous branch", "Show the branch before this one"),
    Command("]", "do('switch', 1)", "Next branch", "Show the branch after this one"),
    Command("d", "do('compare_branches')", "Compare branches", "This branch beside the one before"),
    Command("+", "pace(1.5)", "Faster", "Play replays faster"),
    Command("-", "pace(0.67)", "Slower", "Play replays slower"),
]
COMMANDS = [*ANYWHERE, *ON_A_CARD]
WORDS = {command.word: command for command in COMMANDS}
# What other programs call them.
WORDS |= {"clear": WORDS["new-conversation"], "model": WORDS["backend"], "exit": WORDS["quit"]}
ABOUT = {word: command.help for word, command in WORDS.items()}
