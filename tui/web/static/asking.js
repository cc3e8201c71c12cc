// The question or the form that a run waits at.
let answeredWith; // the control that answered the last question

function ask({ id, approval, html, title, always, command, edit, warnings, auto }) {
  $("warnings").textContent = warnings.join("\n");
  $("auto").hidden = !auto;
  $("always").hidden = !(approval && always);
  $("always").textContent = `Allow ${always}`;
  $("like_this").hidden = !(approval && command);
  $("like_this").textContent = `Allow all that start “${command}”`;
  $("preview").hidden = $("deny").hidden = $("supply").hidden = !html;
  $("arguments").hidden = !edit;
  $("run_on").hidden = approval || !state.stepping;
  $("allow").textContent = approval ? "Allow" : state.stepping ? "Step" : "Go on";
  $("allow").classList.toggle("step-on", !approval);
  $("note").placeholder = approval ? "Why not? Enter denies with this note" : "A note for the model (optional)";
  if ($("question").dataset.id == id) return;
  $("question").dataset.id = id;
  $("preview").innerHTML = html;
  $("preview").scrollTop = 0;
  const more = $("preview").scrollHeight > $("preview").clientHeight + 1;
  $("title").textContent = title + (more ? " Scroll to read all of it." : "");
  // No key that was meant for something else may answer.
  const again = answeredWith?.matches("#note, #allow.step-on");
  if (!typing()) (again ? answeredWith : $("title")).focus({ preventScroll: true });
}

async function decide(verdict, note = $("note").value, question = state.question.id) {
  following = true;
  const done = await send("decide", { question, verdict, note });
  if (done) $("note").value = $("note").value.replace(note, "");
  return done;
}

for (const verdict of ["allow", "always", "like_this", "auto", "run_on", "deny"]) {
  $(verdict).onclick = () => {
    answeredWith = $(verdict);
    decide(verdict);
  };
}
$("question").onsubmit = (event) => {
  event.preventDefault();
  answeredWith = $("note");
  if ($("note").value.trim()) decide(state.question.approval ? "deny" : "allow");
};
$("arguments").onclick = () => {
  const { id } = state.question;
  edit(state.question.edit, "Use this", (text) => decide("edit", text, id));
};
$("supply").onclick = () => {
  const { id } = state.question, hint = "The tool does not run. The model reads this as its result.";
  edit({ title: "Supply the observation", hint, text: "" }, "Supply", (text) => decide("supply", text, id));
};

function showForm({ id, title, message, fields }) {
  if ($("form").dataset.id == id) return;
  $("form").dataset.id = id;
  $("editor").close(); // a fork asks about its files, and the editor would cover that
  $("form-title").textContent = title;
  const labels = fields.map((field) => {
    const type = field.secret ? "password" : "text";
    const input = element("input", { type, value: field.default, autocomplete: "off" });
    return element("label", {}, element("b", {}, field.label), ` ${field.hint}`, input);
  });
  $("fields").replaceChildren(element("p", {}, message), ...labels);
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  const inputs = $("fields").querySelectorAll("input");
  const entries = Object.fromEntries(state.form.fields.map(({ name }, at) => [name, inputs[at].value]));
  send("send_form", { form: state.form.id, entries });
};
$("decline").onclick = () => send("decline_form", { form: state.form.id });

listeners.push(({ type, busy }) => {
  if (type === "clear" || busy === false) $("note").value = ""; // it was meant for a run that is over
  if (!["state", "status"].includes(type)) return;
  const { question, form } = root.dataset.status === "live" ? state : {};
  $("question").hidden = !question;
  $("form").hidden = !form;
  if (question) ask(question);
  if (form) showForm(form);
  if (!state.busy) answeredWith = null;
});
