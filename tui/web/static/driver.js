// The controls. Their state comes down the same stream, so every open tab agrees.
let state = {}, setup = {}, sending = false, outdated = false;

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
  if (!setup.backends) return;
  offer($("backend"), setup.backends, setup.backends.indexOf(setup.backend));
  offer($("branch"), setup.branches.map((label, at) => `Branch ${at + 1}: ${label}`), setup.branch);
  $("branch").hidden = setup.branches.length < 2;
  $("auto-mode").setAttribute("aria-pressed", setup.auto);
  $("stepping").setAttribute("aria-pressed", setup.stepping);
  $("breakpoints").setAttribute("aria-pressed", Boolean(setup.breakpoints));
  $("breakpoints").textContent = setup.breakpoints ? `Breakpoints: ${setup.breakpoints}` : "Breakpoints";
  $("away").hidden = !setup.away || $("away").dataset.closed === setup.away.id;
  $("away-title").textContent = setup.away?.title;
}

function offer(select, names, chosen) {
  if (select.textContent !== names.join("")) select.replaceChildren(...names.map((name) => new Option(name)));
  select.selectedIndex = chosen;
}

const typing = () => document.activeElement.matches("input, textarea");

listeners.push((change) => {
  if (change.type === "trace") {
    const link = element("a", { href: `trace/${change.id}`, target: "_blank" }, "Open the trace");
    runs.lastChild?.lastChild.querySelector(".footer")?.append(" · ", link);
  }
  if (change.type === "state") state = change;
  else if (change.type === "setup") setup = change;
  else if (change.type !== "status") return;
  if (outdated) $("problem").textContent = "";
  draw();
  const ended = change.type === "state" && !state.busy && !state.form;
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

$("composer").onsubmit = async (event) => {
  event.preventDefault();
  if (sending || root.dataset.status !== "live" || (state.busy && !$("task").value)) return;
  sending = following = true;
  const task = $("task").value, [, command, path = ""] = task.trim().match(/^\/(undo|redo|diff|reveal)(?: +(.+))?$/) ?? [];
  const started = await (command === "diff" ? showDiff() : command ? send(command, { path }) : send("run", { task, backend: setup.backend }));
  if (started) $("task").value = $("task").value.replace(task, ""); // what was typed since stays
  sending = false;
};
// A half-typed task outlives a reload of this tab.
addEventListener("pagehide", () => {
  try {
    sessionStorage.task = $("task").value;
  } catch {} // storage may be switched off
});
try {
  $("task").value ||= sessionStorage.task ?? "";
} catch {}
$("stop").onclick = () => send("stop");
for (const command of ["undo", "redo"]) $(command).onclick = () => send(command, { path: "" });
$("new").onclick = () => send("new");
$("resume").onclick = () => send("resume", { backend: setup.backend });
$("backend").onchange = () => send("choose", { backend: $("backend").value });
$("branch").onchange = () => send("branch", { number: $("branch").selectedIndex });
$("stepping").onclick = () => send("step", { on: !setup.stepping });
$("auto-mode").onclick = () => send("auto", { on: !setup.auto });
$("reopen").onclick = () => send("reopen", { id: setup.away.id });
$("away-close").onclick = () => {
  $("away").dataset.closed = setup.away.id;
  draw();
};
