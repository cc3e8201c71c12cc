
// The controls. Their state comes down the same stream, so every open tab agrees.
let state = { busy: false, question: null, resumable: false };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function complain(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
  follow();
}

async function send(command, data = {}) {
  complain("");
  following = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(command, { method: "POST", headers, body: JSON.stringify(data) });
    if (!response.ok) complain(await response.text());
    return response.ok;
  } catch {
    complain("The server cannot be reached. Is `mini-agent serve` still running?");
  }
}

function draw() {
  const { busy, question, resumable } = state;
  for (const id of ["backend", "demo", "new"]) $(id).disabled = busy;
  $("run").hidden = busy;
  $("stop").hidden = !busy;
  $("resume").hidden = busy || !resumable;
  $("question").hidden = !question;
  showForm(state.form);
  if (question) ask(question);
  else if (!busy && !state.form && matchMedia("(hover)").matches) $("task").focus({ preventScroll: true });
}

// A diff's lines take the colours of an answer and of a failure.
function coloured(preview) {
  if (!/^--- .*\n\+\+\+ /.test(preview) || preview.length > 50000) return [preview];
  const kinds = { "+": "answer", "-": "failure", "@": "notice" };
  return preview.match(/[^\n]*\n?/g).map((line, at) => {
    const className = at < 2 ? "notice" : kinds[line[0]];
    return className ? element("span", { className }, line) : line;
  });
}

function ask(question) {
  const preview = $("preview");
  preview.replaceChildren(...coloured(question.preview));
  preview.hidden = $("deny").hidden = !question.preview;
  $("always").hidden = !(question.approval && question.always);
  $("always").textContent = `Allow ${question.always}`;
  $("like_this").hidden = !(question.approval && question.command);
  $("like_this").textContent = `Allow all that start “${question.command}”`;
  $("allow").textContent = question.approval ? "Allow" : "Go on";
  $("note").value = "";
  preview.scrollTop = 0;
  const more = preview.scrollHeight > preview.clientHeight + 1;
  $("title").textContent = question.title + (more ? " Scroll to read all of it." : "");
  // A key that was meant for the task must not approve.
  $(question.approval ? "title" : "allow").focus({ preventScroll: true });
}

function showForm(form) {
  $("form").hidden = !form;
  if (!form || $("form").dataset.id == form.id) return;
  $("form").dataset.id = form.id;
  $("form-title").textContent = form.title;
  const fields = form.fields.map((field) => {
    const type = field.secret ? "password" : "text";
    const input = element("input", { type, value: field.default, autocomplete: "off" });
    return element("label", {}, element("b", {}, field.label), ` ${field.hint}`, input);
  });
  $("fields").replaceChildren(element("p", {}, form.message), ...fields);
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  const inputs = $("fields").querySelectorAll("input");
  const entries = Object.fromEntries(state.form.fields.map(({ name }, at) => [name, inputs[at].value]));
  send("send_form", { form: state.form.id, entries });
};
$("decline").onclick = () => send("decline_form", { form: state.form.id });

listeners.push((change) => {
  if (change.type === "state") {
    state = change;
    draw();
  } else if (change.type === "trace") {
    const link = element("a", { href: `trace/${change.id}`, target: "_blank" }, "Open the trace");
    runs.lastChild?.lastChild.querySelector(".footer")?.append(" · ", link);
  }
});

$("composer").onsubmit = async (event) => {
  event.preventDefault();
  const task = $("task").value;
  await offered;
  const started = await send("run", { task, backend: $("backend").value });
  if (started && $("task").value === task) $("task").value = "";
};
$("task").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
};
addEventListener("keydown", (event) => event.key === "Escape" && state.busy && send("stop"));
$("stop").onclick = () => send("stop");
$("new").onclick = () => send("new");
$("resume").onclick = () => send("resume", { backend: $("backend").value });
$("demo").onchange = () => {
  send("demo", { name: $("demo").value });
  $("demo").value = "";
};
$("question").onsubmit = (event) => event.preventDefault();
for (const verdict of ["allow", "always", "like_this", "deny"]) {
  $(verdict).onclick = (event) => {
    if (event.detail > 1 && state.question.approval) return; // a double click approves once
    send("decide", { question: state.question.id, verdict, note: $("note").value });
  };
}

async function offer() {
  const { backends, backend, demos } = await (await fetch("options")).json();
  $("backend").append(...backends.map((name) => new Option(name, name, false, name === backend)));
  for (const { name, title } of demos) {
    $("demo").append(new Option(`${name}: ${title}`, name));
    const onclick = () => send("demo", { name });
    $("demos").append(element("button", { onclick }, element("b", {}, `▸ ${name}`), title));
  }
}

const offered = offer().catch(() => complain("The backends and demos could not be listed. Reload the page."));
