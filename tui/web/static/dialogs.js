// The two dialogs: a list of demos or of earlier conversations, and an editor.
function choice(title, about, command, data) {
  const onclick = () => {
    $("chooser").close();
    send(command, data);
  };
  return element("button", { onclick, className: "idle" }, element("b", {}, title), about);
}

function choose(title, choices, searched = false) {
  $("chooser-title").textContent = title;
  $("choices").replaceChildren(...choices);
  $("narrow").hidden = !searched;
  if (!$("chooser").open) $("chooser").showModal();
}

// `accept` sends the text. The editor stays open if the server refuses it.
function edit({ title, hint, text }, verb, accept) {
  $("editor-title").textContent = title;
  $("hint").textContent = hint;
  $("text").value = text;
  $("accept").textContent = verb;
  $("refusal").textContent = "";
  $("editor").onsubmit = async (event) => {
    event.preventDefault();
    if (await accept($("text").value)) $("editor").close();
  };
  $("text").setSelectionRange(0, 0);
  $("editor").showModal();
}

async function fork(card) {
  const found = await send("editing", { card });
  if (found) edit(found, "Fork from here", (text) => send("fork", { card, text }));
}

async function showDiff() {
  const diffs = await send("diff");
  if (diffs) choose("What this conversation has changed", diffs.map((innerHTML) => element("pre", { innerHTML })));
  return diffs;
}
$("diff").onclick = showDiff;

listeners.push(({ editable, id }) => {
  const button = { className: "edit", title: "Edit this, and fork from here", onclick: () => fork(id) };
  if (editable) $(id)?.append(element("button", button, "Edit"));
});

for (const button of document.querySelectorAll(".cancel")) button.onclick = () => button.closest("dialog").close();
$("breakpoints").onclick = () => {
  const hint = "Tool names, step numbers and the word failure, with commas. Empty: none.";
  edit({ title: "Breakpoints", hint, text: state.breakpoints }, "Set", (text) => send("breakpoints", { text }));
};
async function listEarlier(query) {
  const found = await send("conversations", { query });
  if (!found || query !== $("narrow").value) return; // more has been typed since
  const choices = found.map(({ id, title, about }) => choice(title, about, "reopen", { id }));
  if (!query || $("chooser").open) choose("Earlier conversations", found.length ? choices : ["There are none."], true);
}
$("earlier").onclick = () => listEarlier(($("narrow").value = ""));
$("narrow").oninput = () => listEarlier($("narrow").value);
$("jobs").onclick = async () => {
  const found = await send("jobs");
  const choices = found?.map(({ id, title, about }) => choice(title, about, "stop_job", { id }));
  for (const button of choices ?? []) button.classList.remove("idle");
  if (found) choose("Click a job to stop it", found.length ? choices : ["No job is running."]);
};

async function offerDemos() {
  const demos = Object.entries(await send("options"));
  const choices = () => demos.map(([name, title]) => choice(`▸ ${name}`, title, "demo", { name }));
  $("demos").replaceChildren(...choices());
  $("demo").onclick = () => choose("Demos", choices());
  draw();
}

offerDemos().catch(() => complain("The backends and demos could not be listed. Reload the page."));
