// Applies the server's changes (tui/web/view.py), whose HTML is escaped in tui/web/markup.py.
const $ = (id) => document.getElementById(id);
const root = document.documentElement, runs = $("runs");
const listeners = [];
let following = true, scrolling = false, top = 0, silence;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function apply(change) {
  if (change.type === "clear") {
    runs.replaceChildren();
    $("gauge").replaceChildren();
    following = true;
  }
  const html = change.card ?? change.draft;
  if ("run" in change || (html && !runs.lastChild)) runs.append(element("section"));
  for (const id of change.gone ?? []) $(id)?.remove();
  if (change.exchange) placeOf(change).insertAdjacentHTML("beforeend", change.exchange);
  if (html && $(change.id)) $(change.id).outerHTML = html;
  else if (html) placeOf(change).insertAdjacentHTML("beforeend", html);
  if (change.text) $(change.id).querySelector(".text").firstChild.appendData(change.text);
  if (change.gauge) {
    $("gauge").innerHTML = change.gauge;
    root.classList.toggle("running", !change.reason);
  }
  if (change.type === "waiting") root.classList.toggle("waiting", change.waiting);
  countSilence(change);
  for (const listener of listeners) listener(change);
  follow();
}

// While a request is out and nothing comes, say for how long.
function countSilence({ type, busy }) {
  const preparing = busy && !root.matches(".running"); // its backend is being loaded
  if (["state", "waiting", "notice"].includes(type) && !preparing && busy !== false) return;
  clearInterval(silence);
  $("silence").hidden = true;
  if (!preparing && !["prompt", "delta", "handover"].includes(type)) return;
  const since = Date.now();
  silence = setInterval(() => {
    $("silence").textContent = `Waiting for the model · ${Math.round((Date.now() - since) / 1000)} s`;
    $("silence").hidden = root.dataset.status !== "live";
    follow();
  }, 1000);
}

// A sub-agent's steps go under the action that has called it.
function placeOf({ under }) {
  if (!$(under)) return runs.lastChild;
  const id = `${under}s`, summary = element("summary", {}, "Steps of the sub-agent");
  if (!$(id)) $(under).after(element("details", { id, className: "sub", open: true }, summary));
  return $(id);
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

$("theme").onclick = () => {
  const themes = ["dark", "light", "presenter"];
  const now = root.dataset.theme === "auto" ? getComputedStyle(root).colorScheme : root.dataset.theme;
  root.dataset.theme = themes[(themes.indexOf(now) + 1) % themes.length];
  sessionStorage.theme = root.dataset.theme;
  follow();
};

try {
  root.dataset.theme = sessionStorage.theme ?? root.dataset.theme;
} catch {} // storage may be switched off
