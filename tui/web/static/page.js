// Applies the server's changes (tui/web/view.py), whose HTML is escaped in tui/web/markup.py.
const $ = (id) => document.getElementById(id);
const root = document.documentElement, runs = $("runs");
const listeners = [];
const SILENCE = 40000; // ms; the server sends a beat every 15 s
let seen = 0, source, timer, following = true, scrolling = false, top = 0;

function apply(change) {
  if (change.type === "clear") {
    runs.replaceChildren();
    $("gauge").replaceChildren();
    following = true;
  }
  if ("run" in change) while (runs.children.length > change.run) runs.lastChild.remove();
  const html = change.card ?? change.draft;
  if ("run" in change || (html && !runs.lastChild)) runs.append(document.createElement("section"));
  const run = runs.lastChild;
  const replaces = change.card || change.type === "running";
  if (replaces) while (run.lastChild?.matches(".draft")) run.lastChild.remove();
  if (html) run.insertAdjacentHTML("beforeend", html);
  if (change.text) run.lastChild.querySelector(".text").firstChild.appendData(change.text);
  if (change.gauge) {
    $("gauge").innerHTML = change.gauge;
    root.classList.toggle("running", !change.reason);
  }
  for (const listener of listeners) listener(change);
  follow();
}

// Stay at the end, unless the reader has scrolled up.
function follow() {
  if (scrolling) return;
  scrolling = true;
  requestAnimationFrame(() => {
    scrolling = false;
    if (!runs.lastChild) scrollTo(0, 0);
    else if (following) scrollTo(0, root.scrollHeight);
  });
}

addEventListener("scroll", () => {
  const atEnd = root.scrollHeight - scrollY - innerHeight < 40;
  following = atEnd || (following && scrollY >= top);
  top = scrollY;
});

function status(state) {
  if ($("status").dataset.state !== state) $("status").textContent = $("status").dataset.state = state;
}

function alive() {
  status("live");
  clearTimeout(timer);
  timer = setTimeout(connect, SILENCE); // bad wifi drops a connection without a word
}

function end() {
  source.close();
  clearTimeout(timer);
  status("ended");
  root.classList.remove("running");
}

function connect() {
  source?.close();
  if (source) status("reconnecting");
  clearTimeout(timer);
  timer = setTimeout(connect, SILENCE);
  source = new EventSource(`events?after=${seen}`);
  source.onopen = alive;
  source.addEventListener("beat", alive);
  source.addEventListener("end", end);
  source.onmessage = (message) => {
    seen = message.lastEventId;
    alive();
    apply(JSON.parse(message.data));
  };
  source.onerror = async () => {
    status("reconnecting");
    if (source.readyState !== EventSource.CLOSED) return; // the browser tries again by itself
    clearTimeout(timer);
    timer = setTimeout(connect, 3000);
    if ((await fetch(".").catch(() => ({}))).status === 403) end();
  };
}

$("theme").onclick = () => {
  const themes = ["dark", "light", "presenter"];
  const now = root.dataset.theme === "auto" ? getComputedStyle(root).colorScheme : root.dataset.theme;
  root.dataset.theme = themes[(themes.indexOf(now) + 1) % themes.length];
  sessionStorage.theme = root.dataset.theme;
  follow();
};

connect();
try {
  root.dataset.theme = sessionStorage.theme ?? root.dataset.theme;
} catch {} // storage may be switched off
