// The list of documents: filters that act at once, and correcting a document where it stands.
import { setUpPicker } from "./picker.js";
import { ask, refresh } from "./status.js";

const PAUSE_MS = 250;
const filters = document.getElementById("filters");
let timer, latest = 0, isTyping = false;

// Markup from our own templates, which escape the user's text.
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// One search is one step of the back button, however many keys it took.
async function filter(isByKey) {
  const asked = [...new FormData(filters)].filter(([, value]) => value);
  const url = `${location.pathname}?${new URLSearchParams(asked)}`, own = ++latest;
  const response = await ask(url);
  const found = response && parse(await response.text()).getElementById("found");
  if (!response || own !== latest) return;
  if (!found) return location.assign(url);
  const isSameStep = (isByKey && isTyping) || url === location.pathname + location.search;
  history[isSameStep ? "replaceState" : "pushState"](null, "", url);
  isTyping = isByKey;
  document.getElementById("found").replaceWith(found);
  document.getElementById("announcer").textContent = found.querySelector("#count b").textContent;
}

function close(card) {
  const button = card.querySelector(".correct");
  card.querySelector(".correction")?.remove();
  button.ariaExpanded = "false";
  button.focus();
}

// Load a card's form or, with `body`, send it.
async function exchange(card, body) {
  const query = new URLSearchParams(location.search);
  query.set("in_place", "1");
  query.set("author", document.body.dataset.author);
  const url = `${card.querySelector(".correct").dataset.url}?${query}`;
  const response = await ask(url, body && { method: "POST", body });
  if (!response) return;
  const answer = parse(await response.text());
  const saved = answer.querySelector(".document"), form = answer.querySelector(".correction");
  if (saved) {
    card.replaceWith(saved);
    saved.querySelector(".correct").focus();
    refresh();
  } else if (form) {
    close(card);
    card.append(form);
    card.querySelector(".correct").ariaExpanded = "true";
    setUpPicker(form.querySelector(".picker")).focus();
  } else {
    location.assign(card.querySelector(".correct").dataset.url);
  }
}

filters.addEventListener("input", ({ target }) => {
  const isByKey = target.type === "search";
  clearTimeout(timer);
  timer = setTimeout(filter, isByKey ? PAUSE_MS : 0, isByKey);
});
filters.addEventListener("submit", (event) => {
  event.preventDefault();
  clearTimeout(timer);
  filter(false);
}, { capture: true });
addEventListener("popstate", () => location.reload());

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".correct"), card = target.closest(".document");
  if (button) (button.ariaExpanded === "true" ? close : exchange)(card);
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".correction")) close(target.closest(".document"));
});
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches(".correction")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await exchange(form.closest(".document"), new FormData(form));
  form.ariaBusy = null;
}, { capture: true });
