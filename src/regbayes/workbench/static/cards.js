// What is done to one card of a list: correct it, undo that, code a passage, or mend the codebook.
import { once, send, tell } from "./dock.js";
import { own } from "./status.js";
import { setUpPassages } from "./passages.js";
import { setUpPicker } from "./picker.js";

export const PAUSE_MS = 250;
const cardOf = (element) => element.closest(".document");
const sendFor = (card, path, fields, query) => send(card.dataset.url + path, fields, { size: card.dataset.size, ...query });
let timer, latest = 0;

function shut(card) {
  const button = card.querySelector(".correct");
  card.querySelector(".drawer")?.remove();
  button.ariaExpanded = "false";
  button.focus();
}

// Show the server's answer: the card anew, or a form under it.
function show(card, answer) {
  if (!answer) return;
  card = document.querySelector(`.document[data-row="${card.dataset.row}"]`) ?? card;
  const saved = answer.querySelector(".document"), drawer = answer.querySelector(".drawer");
  if (saved) {
    saved.querySelector(".tick input").checked = card.querySelector(".tick input").checked;
    card.replaceWith(saved);
    saved.querySelector(".correct").focus();
    saved.dispatchEvent(new Event("saved", { bubbles: true }));
  } else if (drawer) {
    shut(card);
    card.append(drawer);
    const picker = drawer.querySelector(".picker");
    card.querySelector(".correct").ariaExpanded = String(Boolean(picker));
    (picker ? setUpPicker(picker) : drawer.querySelector("[name=words]") ?? drawer.querySelector(".shut")).focus();
  } else {
    location.assign(card.dataset.url);
  }
}

async function press(button, card) {
  const { about, missing = "", steps } = button.dataset;
  if (button.matches(".shut, [aria-expanded=true]")) return shut(card);
  if (about) return show(card, await sendFor(card, "/remedies", null, { about, missing }));
  if (!steps) return show(card, await sendFor(card, "", null, { in_place: 1 }));
  const undone = await send(own("documents/undo"), steps.split(" ").map((step) => ["step", step]));
  if (undone) show(card, await sendFor(card, "/card"));
}

async function submit(form, card) {
  const fields = new FormData(form);
  if (form.matches(".correction")) return show(card, await sendFor(card, "", fields, { in_place: 1 }));
  const done = await sendFor(card, "/remedies", fields);
  if (!done) return;
  shut(cardOf(form) ?? card);
  tell(done.said, { undo: async () => (await send(own("documents/undo-remedy"), { version: done.version })) && tell("Undone.") });
}

async function preview(form) {
  const { about, missing, words } = Object.fromEntries(new FormData(form)), turn = ++latest;
  const answer = await sendFor(cardOf(form), "/remedies", null, { about, missing, typed: words });
  if (answer && turn === latest) form.querySelector(".outcome").replaceChildren(...answer.querySelector(".outcome").childNodes);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".document :is(.correct, .shut, .take-back, [data-about])");
  if (button) once(button, () => press(button, cardOf(button)));
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".drawer")) shut(cardOf(target));
});
document.addEventListener("input", ({ target }) => {
  if (!target.closest(".remedies")) return;
  clearTimeout(timer);
  timer = setTimeout(() => target.isConnected && preview(target.form), PAUSE_MS);
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!cardOf(form)) return;
  event.preventDefault();
  once(form, () => submit(form, cardOf(form)));
}, { capture: true });
setUpPassages(show);
