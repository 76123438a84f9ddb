// Show the state of the fit at the top of the page, and say when a new result has come.
const BUSY_MS = 300, IDLE_MS = 4000, LEAVING_MS = 30000;
const STOPPED = "The workbench has stopped, so nothing on this page can be saved. Your earlier work is safe. Start it again, and use its new address.";
const byId = (id) => document.getElementById(id);
const first = JSON.parse(document.body.dataset.status);
let announced = first.result, timer, isEdited = false, leftAt = -Infinity;

// An address of this page's project.
export const own = (path) => new URL(`../${path}`, import.meta.url);

// The server's answer, or null if it gives none.
export async function ask(url, options) {
  const response = await fetch(url, options).catch(() => null);
  if (response && response.status !== 403) return response;
  showFailure(STOPPED);
  if (byId("status")) [byId("status").dataset.state, byId("status-text").textContent] = ["stopped", "Stopped"];
  return null;
}

export async function refresh(path = "status", method = "GET") {
  if (!byId("status")) return;
  const response = await ask(own(path), { method });
  const status = response?.ok ? await response.json() : null;
  if (status) show(status);
  clearTimeout(timer);
  timer = setTimeout(refresh, status?.state === "running" ? BUSY_MS : IDLE_MS);
}

function show(status) {
  const progress = byId("status").querySelector("progress");
  byId("status").dataset.state = status.state;
  byId("status-text").textContent = status.text;
  const isAsking = byId("status").toggleAttribute("data-asking", status.text.startsWith("Asking "));
  if (status.share_done === null) progress.removeAttribute("value");
  else progress.value = status.share_done;
  showFailure(status.failure);
  byId("words-alone").hidden = !status.lacks_encoder;

  const isNew = status.result > Math.max(announced, 1);
  announced = status.result;
  const hasEnded = status.n_ended > first.n_ended && (status.state !== "running" || isAsking);
  if (isNew) byId("news").hidden = false;
  // A reload would call the user back from a link that they have followed. If the page is still
  // here long after, the link was a download.
  const isLeaving = performance.now() - leftAt < LEAVING_MS;
  if (hasEnded && "followsJobs" in document.body.dataset && !isEdited && !isLeaving) reload();
}

// Show the page afresh, with the messages that it has now.
function reload() {
  const messages = byId("messages").innerHTML;
  const hasNews = !byId("news").hidden && !location.pathname.endsWith("/results/changes");
  sessionStorage.setItem(location.href, JSON.stringify({ messages, hasNews }));
  location.reload();
}

function restoreMessages() {
  const kept = JSON.parse(sessionStorage.getItem(location.href));
  sessionStorage.clear();
  if (kept) [byId("messages").innerHTML, byId("news").hidden] = [kept.messages, !kept.hasNews];
}

function showFailure(text) {
  if (byId("failure").textContent !== text) byId("failure").textContent = text;
  byId("failure").hidden = !text;
  byId("failure").classList.toggle("stopped", text === STOPPED);
}

document.addEventListener("input", () => (isEdited = true));
document.addEventListener("submit", () => (isEdited = true));
addEventListener("beforeunload", () => (leftAt = performance.now()));
byId("refit")?.addEventListener("click", () => refresh("refit", "POST"));
byId("cancel")?.addEventListener("click", () => refresh("cancel", "POST"));
byId("dismiss").addEventListener("click", () => (byId("news").hidden = true));
restoreMessages();
