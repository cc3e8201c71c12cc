// Follows the server's stream, and says so at once when it cannot.
const SILENCE = 12000, RETRY = 1000; // ms; the server sends a beat every 4 s
let seen = 0, socket, timer;

// "live", "reconnecting", "ended" or "link changed". The style shows a banner for each but the first.
function status(now) {
  if (root.dataset.status === now) return;
  $("status").textContent = root.dataset.status = now;
  apply({ type: "status" });
}

function later(action, wait) {
  clearTimeout(timer);
  timer = setTimeout(action, wait);
}

function connect() {
  socket = new WebSocket(new URL(`events?after=${seen}`, location).href.replace(/^http/, "ws"));
  socket.onclose = lost;
  later(lost, SILENCE);
  socket.onmessage = ({ data }) => {
    later(lost, SILENCE); // bad wifi drops a connection without a word
    for (const [, number, change] of data.matchAll(/^id: (\d+)\ndata: (.*)$/gm)) {
      seen = number;
      apply(JSON.parse(change));
    }
    status(/^event: end$/m.test(data) ? "ended" : "live");
  };
}

async function lost() {
  clearTimeout(timer);
  socket.onclose = socket.onmessage = null;
  socket.close();
  if (!["ended", "link changed"].includes(root.dataset.status)) status("reconnecting");
  const home = await fetch(".", { method: "HEAD", signal: AbortSignal.timeout(SILENCE) }).catch(() => ({}));
  if (home.status === 403) status("link changed");
  later(home.ok ? connect : lost, RETRY);
}

connect();
