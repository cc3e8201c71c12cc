// The task's box: its commands, its suggestions and its folded pastes.
const pastes = new Map(); // by the words that stand for each
const whole = (text) => text.replace(/\[paste \d+: \d+ lines?\]/g, (label) => pastes.get(label) ?? label);
const UNFINISHED = /^\/\S*$|(^|\s)@("[^"\n]*|[^\s"]*)$/; // a command or a mention
let sending = false, best = []; // a text, and how the best suggestion completes it

// Each resolves to something true if it was carried out.
const commands = {
  undo: (path) => send("undo", { path, redo: false }),
  redo: (path) => send("undo", { path, redo: true }),
  reveal: (path) => send("reveal", { path }),
  diff: showDiff,
  clear: () => send("new"),
  find: (words) => (openFind(words), true),
  export: () => (element("a", { href: "trace", download: "conversation.html" }).click(), true),
  edit: (text) => (edit({ title: "Write the task", hint: "Shift+Enter starts a new line.", text }, "Run", run), true),
  model() {
    if (state.busy) return complain("A run is under way. Wait for it, or stop it.");
    $("backend").focus();
    return true;
  },
  learn: () => complain("The course needs a terminal. Run `mini-agent learn` there."),
  exit: () => complain("Close this tab to leave. Ctrl+C in its terminal ends the server."),
};

const run = (task) => send("run", { task, backend: state.backend });

$("composer").onsubmit = async (event) => {
  event.preventDefault();
  if (sending || root.dataset.status !== "live" || (state.busy && !$("task").value)) return;
  sending = following = true;
  const typed = $("task").value, [, word, rest = ""] = whole(typed).trimEnd().match(/^\/(\w+)(?: +(.+))?$/) ?? [];
  const known = Object.hasOwn(commands, word) && (commands[word].length || !rest);
  if (await (known ? commands[word](rest) : run(whole(typed)))) {
    $("task").value = $("task").value.replace(typed, ""); // what was typed since stays
    $("suggestions").replaceChildren();
  }
  sending = false;
};

// Resolves to the text as the best suggestion would complete it.
async function suggest() {
  const text = $("task").value, wanted = UNFINISHED.test(text);
  const found = (wanted && (await send("suggest", { text }))) || [];
  if (text !== $("task").value) return;
  const button = ([name, title, text]) => element("button", { type: "button", title, onclick: () => complete(text) }, name);
  $("suggestions").replaceChildren(...found.slice(0, 9).map(button));
  best = [text, found[0]?.[2]];
  return best[1];
}

function complete(text) {
  $("task").value = text;
  $("task").focus();
  suggest();
}

$("task").oninput = suggest;
$("task").onkeydown = async (event) => {
  if (event.key !== "Tab" || event.shiftKey || !UNFINISHED.test($("task").value)) return;
  event.preventDefault(); // on a button, the rest of the sentence would press it
  const text = best[0] === $("task").value ? best[1] : await suggest();
  if (text) complete(text);
};

// A long paste is folded. The same paste once more unfolds it.
$("task").onpaste = (event) => {
  const text = event.clipboardData.getData("text").replace(/\r\n?/g, "\n"), lines = text.split("\n").length;
  if (lines <= 10 && text.length <= 1000) return;
  event.preventDefault();
  if ([...pastes].some(([label, paste]) => paste === text && $("task").value.includes(label))) {
    return complete(whole($("task").value));
  }
  const label = `[paste ${pastes.size + 1}: ${lines} line${lines > 1 ? "s" : ""}]`;
  pastes.set(label, text);
  $("task").setRangeText(label, $("task").selectionStart, $("task").selectionEnd, "end");
};

// A half-typed task outlives a reload of this tab.
addEventListener("pagehide", () => {
  try {
    sessionStorage.task = whole($("task").value);
  } catch {} // storage may be switched off
});
try {
  $("task").value ||= sessionStorage.task ?? "";
} catch {}
