// The controls. Their state comes down the same stream, so every open tab agrees.
let state = {}, outdated = false;

function complain(text) {
  const place = $("editor").open ? $("refusal") : $("problem");
  place.replaceChildren(...text.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part)));
  follow();
}

// Resolves to the server's answer, or to nothing after a refusal.
async function send(command, data = {}) {
  complain("");
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(command, { method: "POST", headers, body: JSON.stringify(data) });
    if (response.ok) return response.status === 204 || (await response.json());
    outdated = response.status === 409; // true only until the state changes
    complain(await response.text());
    draw();
  } catch {
    outdated = true;
    complain("That did not reach the server. Try again.");
  }
}

function draw() {
  const live = root.dataset.status === "live", { busy, resumable } = state;
  for (const control of document.querySelectorAll("footer :is(button, select), .choices button")) {
    control.disabled = !live || control.matches(busy ? ".idle" : "#stop");
  }
  $("run").textContent = busy ? "Send" : "Run";
  if (state.hint) $("task").placeholder = state.hint;
  $("resume").hidden = busy || !resumable;
  if (!state.backends) return;
  offer($("backend"), state.backends, state.backends.indexOf(state.backend));
  offer($("branch"), state.branches.map((label, at) => `Branch ${at + 1}: ${label}`), state.branch);
  $("branch").hidden = state.branches.length < 2;
  $("auto-mode").setAttribute("aria-pressed", state.auto);
  $("stepping").setAttribute("aria-pressed", state.stepping);
  $("breakpoints").setAttribute("aria-pressed", Boolean(state.breakpoints));
  $("breakpoints").textContent = state.breakpoints ? `Breakpoints: ${state.breakpoints}` : "Breakpoints";
  $("away").hidden = !state.away || $("away").dataset.closed === state.away.id;
  $("away-title").textContent = state.away?.title;
}

function offer(select, names, chosen) {
  if (select.textContent !== names.join("")) select.replaceChildren(...names.map((name) => new Option(name)));
  select.selectedIndex = chosen;
}

const typing = () => document.activeElement.matches("input, textarea");

listeners.push((change) => {
  if (!["state", "status"].includes(change.type)) return;
  const before = state;
  if (change.type === "state") state = change;
  if (outdated) $("problem").textContent = "";
  draw();
  const ended = (before.busy || before.form) && !state.busy && !state.form;
  if (ended && !typing() && matchMedia("(hover)").matches) $("task").focus({ preventScroll: true });
});

// The first click may have put another button under the pointer. Only stepping is done in quick clicks.
addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail < 2 || !button || button.matches("#theme, #allow.step-on")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  const nothingTyped = target.matches("body, #title, #preview, #note, #task") && !target.value;
  if (key === "Enter" && !event.shiftKey && nothingTyped && state.question && !state.question.approval) {
    event.preventDefault();
    if (!event.repeat) decide("allow");
  } else if (key === "Enter" && !event.shiftKey && target.matches("textarea")) {
    event.preventDefault();
    target.form.requestSubmit();
  } else if (key === "Escape" && !document.querySelector("dialog[open]")) {
    if (target.matches("input")) target.blur();
    else if (state.busy && !event.repeat) send("stop");
  }
});

$("stop").onclick = () => send("stop");
for (const command of ["undo", "redo"]) $(command).onclick = () => send("undo", { path: "", redo: command === "redo" });
$("new").onclick = () => send("new");
$("resume").onclick = () => send("resume", { backend: state.backend });
$("backend").onchange = () => send("choose", { backend: $("backend").value });
$("branch").onchange = () => send("branch", { number: $("branch").selectedIndex });
$("stepping").onclick = () => send("step", { on: !state.stepping });
$("auto-mode").onclick = () => send("auto", { on: !state.auto });
$("reopen").onclick = () => send("reopen", { id: state.away.id });
$("away-close").onclick = () => {
  $("away").dataset.closed = state.away.id;
  draw();
};
