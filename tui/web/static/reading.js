// Search the cards, copy a block of code, and call back a person who is looking elsewhere.
let hit = -1; // the number of the match that is shown

function unmark() {
  const parent = $("hit")?.parentNode;
  $("hit")?.replaceWith($("hit").textContent);
  parent?.normalize();
}

// Show the next match, or the previous one. A new search starts at the newest.
function find(by) {
  unmark();
  const words = $("words").value, matches = [];
  const pattern = new RegExp(words.replace(/[^\w\s]/g, "\\$&"), "gi");
  for (const body of words ? runs.querySelectorAll(".card:not(.draft) .body") : []) {
    const nodes = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
    while (nodes.nextNode()) {
      if (nodes.currentNode.parentNode.closest("summary, button, a[href=trace]")) continue;
      for (const match of nodes.currentNode.data.matchAll(pattern)) matches.push([nodes.currentNode, match]);
    }
  }
  hit = by ? (hit + by + matches.length) % matches.length || 0 : matches.length - 1;
  $("count").textContent = matches.length ? `${hit + 1} of ${matches.length}` : words && "Not found";
  if (!matches.length) return;
  const [node, match] = matches[hit], range = new Range();
  range.setStart(node, match.index);
  range.setEnd(node, match.index + match[0].length);
  range.surroundContents(element("span", { id: "hit" }));
  for (let fold = $("hit"); (fold = fold.parentNode.closest("details")); ) fold.open = true;
  following = false;
  $("hit").scrollIntoView({ block: "center", inline: "nearest" });
}

function openFind(words) {
  $("finder").hidden = false;
  if (words) $("words").value = words;
  $("words").select();
  $("words").focus();
  find(0);
}

function closeFind() {
  unmark();
  $("finder").hidden = true;
  $("task").focus({ preventScroll: true });
}

$("find").onclick = () => openFind();
$("find-close").onclick = closeFind;
$("previous").onclick = () => find(-1);
$("next").onclick = () => find(1);
$("words").oninput = () => find(0);
$("words").onkeydown = (event) => {
  if (event.key === "Enter") find(event.shiftKey ? -1 : 1);
  if (event.key !== "Escape") return;
  event.stopPropagation(); // or it would stop the run
  closeFind();
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || typing() || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  openFind();
});

// By the selection, as `navigator.clipboard` is not there over plain HTTP.
function copyButton(code) {
  const button = element("button", { className: "copy" }, "Copy");
  button.onblur = () => (button.textContent = "Copy");
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
  };
  return button;
}

listeners.push(({ type, id, card }) => {
  for (const code of card ? $(id).querySelectorAll("pre > code") : []) code.parentNode.before(copyButton(code));
  const link = element("a", { href: "trace", target: "_blank" }, "Open the trace");
  if (type === "run_end") $(id).querySelector(".footer").append(" · ", link);
});

function ring(news) {
  if (document.hasFocus()) return;
  try {
    if (Notification.permission === "granted") new Notification("mini-agent", { body: news, tag: "mini-agent" });
  } catch {} // a phone has none
  const audio = new AudioContext(), tone = new OscillatorNode(audio, { frequency: 880 });
  tone.connect(new GainNode(audio, { gain: 0.1 })).connect(audio.destination);
  tone.onended = () => audio.close();
  tone.start();
  tone.stop(0.15);
}

let news = "", ringing;
listeners.push((change) => {
  if (change.type !== "state" || change.news === news) return;
  news = change.news;
  document.title = news ? `${news} · mini-agent` : "mini-agent";
  clearTimeout(ringing); // a page that catches up passes through old news
  if (news && news !== "Working") ringing = setTimeout(ring, 300, news);
});
$("notify").hidden = window.Notification?.permission !== "default";
$("notify").onclick = () => Notification.requestPermission().then(() => ($("notify").hidden = true));
