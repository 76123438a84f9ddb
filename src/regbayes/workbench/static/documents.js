// The list of documents: filters that act at once, a code for many, and codes that follow a refit.
import { PAUSE_MS } from "./cards.js";
import { once, send, tell } from "./dock.js";
import { own } from "./status.js";

const byId = (id) => document.getElementById(id);
const ticks = () => [...document.querySelectorAll(".tick input")];
const dataOf = (tick) => tick.closest(".document").dataset;
const filters = byId("filters");
let timer, latest = 0, isTyping = false;

async function fetchList() {
  const turn = ++latest, answer = await send(location.pathname);
  return turn === latest ? answer : null;
}

// One search is one step of the back button, however many keys it took.
async function filter(isByKey) {
  const asked = [...new FormData(filters)].filter(([, value]) => value);
  const url = `${location.pathname}?${new URLSearchParams(asked)}`;
  const isSameStep = (isByKey && isTyping) || url === location.pathname + location.search;
  history[isSameStep ? "replaceState" : "pushState"](null, "", url);
  isTyping = isByKey;
  byId("found").inert = true;
  const answer = await fetchList();
  byId("found").inert = false;
  if (!answer) return;
  replaceList(answer);
  byId("announcer").textContent = byId("count").querySelector("b").textContent;
}

function replaceList(answer) {
  const code = byId("many")?.elements.code.value;
  byId("found").replaceWith(answer.getElementById("found"));
  if (code && byId("many")) byId("many").elements.code.value = code;
}

// Show the present codes, and keep what a person is in the middle of.
async function renew() {
  const answer = await fetchList();
  if (!answer) return;
  const names = (form) => [...form.elements].map((x) => x.name).join();
  if (names(filters) !== names(answer.getElementById("filters")) && !document.querySelector(".drawer")) return location.reload();
  const focused = document.activeElement, list = answer.querySelector(".documents");
  const wasAll = byId("many")?.elements.all.checked;
  for (const old of document.querySelectorAll(".document")) {
    const card = answer.querySelector(`.document[data-row="${old.dataset.row}"]`), tick = card?.querySelector(".tick input");
    if (card) card.append(...old.querySelectorAll(":scope > :is(.saved, .drawer)"));
    else if (old.querySelector(".drawer")) list?.prepend(old);
    if (tick && !wasAll) tick.checked = old.querySelector(".tick input")?.checked;
  }
  for (const menu of document.querySelectorAll("#filters select, #passage select")) {
    const { value, name } = menu, fresh = answer.getElementById(menu.form.id).elements[name];
    if (fresh) menu.replaceChildren(...fresh.children);
    menu.value = value;
  }
  replaceList(answer);
  focused.focus({ preventScroll: true });
  count();
}

// A corrected card stays where it is, but may no longer be among those that were found.
async function recount() {
  const answer = await fetchList();
  if (!answer) return;
  byId("count").replaceWith(answer.getElementById("count"));
  const all = byId("many").elements.all, fresh = answer.querySelector("[name=all]");
  if (fresh?.value !== all.value && all.checked) ticks().forEach((tick) => (tick.checked = false));
  if (fresh && fresh.value !== all.value) all.parentElement.replaceWith(fresh.parentElement);
  count();
}

// With "Select all", the cards that are not ticked are the exceptions.
const singledOut = (all) => ticks().filter((tick) => tick.checked !== all.checked).map(dataOf);

function count() {
  const form = byId("many");
  if (!form) return;
  const all = form.elements.all, some = singledOut(all).reduce((sum, { size }) => sum + Number(size), 0);
  const n = all.checked ? Math.max(all.dataset.size - some, 0) : some;
  all.indeterminate = all.checked && some > 0;
  form.querySelector("output").value = n ? `${n.toLocaleString("en")} selected` : "";
  for (const button of form.querySelectorAll("button")) button.disabled = !n;
}

async function codeMany(form, action) {
  const rows = singledOut(form.elements.all).flatMap(({ row, place }) => [["row", row], ["place", place]]);
  const done = await send(own("documents/many"), [...new FormData(form), ...rows, ["action", action]]);
  if (!done) return;
  ticks().forEach((tick) => (tick.checked = false));
  await renew();
  const undo = async () => (await send(own("documents/undo"), { step: done.step })) && (tell("Undone."), renew());
  tell(done.said, { undo: done.step && undo });
}

filters.addEventListener("input", ({ target }) => {
  const isByKey = target.type === "search";
  clearTimeout(timer);
  timer = setTimeout(filter, isByKey ? PAUSE_MS : 0, isByKey);
  byId("found").inert = true;  // a tick must not land on the list that is about to go
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form !== filters && form.id !== "many") return;
  event.preventDefault();
  clearTimeout(timer);
  if (form === filters) filter(false);
  else once(form, () => codeMany(form, event.submitter.value));
}, { capture: true });
document.addEventListener("change", ({ target }) => {
  if (target.name === "all") ticks().forEach((tick) => (tick.checked = target.checked));
  count();
});
document.addEventListener("saved", recount);
addEventListener("popstate", () => location.reload());

// Each time that the top of the page hears from the server, ask whether the codes have changed.
new MutationObserver(() => once(byId("announcer"), async () => {
  const response = await fetch(own("documents/state")).catch(() => null);
  if (response?.ok && !byId("found").inert && (await response.text()) !== byId("found").dataset.state) await renew();
})).observe(byId("status"), { attributeFilter: ["data-state"] });
