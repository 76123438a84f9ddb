// Give a code to the words that are selected in a text, and show one code's passages at a time.
import { once, send } from "./dock.js";

const form = document.getElementById("passage");
const squeezed = (text) => text.replace(/\s+/g, " ");
let chosen;

// The part of the selection that lies in the document's text where it starts.
function selected() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0).cloneRange();
  const text = range.startContainer.parentElement?.closest("[data-url] > .text");
  if (!text) return null;
  if (!text.contains(range.endContainer)) range.setEnd(text, text.childNodes.length);
  const before = new Range(), words = squeezed(range.toString()).trim();
  before.setStart(text, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const nBefore = squeezed(before.toString()).split(words).length - 1;
  return words ? { holder: text.parentElement, words, nBefore } : null;
}

// `onSaved` is given the element that holds the text, and the server's card for it.
export function setUpPassages(onSaved) {
  document.addEventListener("selectionchange", () => {
    const found = form.elements.code.length > 1 && selected();
    if (!found) return;
    chosen = found;
    form.hidden = false;
    form.querySelector("q").textContent = found.words;
  });
  document.addEventListener("pointerdown", ({ target }) => (form.hidden ||= !form.contains(target)));
  document.addEventListener("keydown", ({ key }) => (form.hidden ||= key === "Escape"));
  form.addEventListener("reset", () => (form.hidden = true));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { holder, words, nBefore } = chosen, { url, place, size = 1 } = holder.dataset;
    once(form, async () => {
      const fields = { code: form.elements.code.value, words, n_before: nBefore, place };
      const answer = await send(`${url}/passages`, fields, { size });
      if (!answer) return;
      form.hidden = true;
      getSelection().removeAllRanges();
      onSaved(holder, answer);
    });
  });
}

function singleOut({ target }) {
  const chip = target.closest?.(".chip[data-hue]");
  for (const mark of document.querySelectorAll("mark:is(.faded, .singled)")) mark.classList.remove("faded", "singled");
  for (const mark of chip?.closest("[data-url]").querySelectorAll(":scope > .text mark[title]") ?? []) {
    mark.classList.add(mark.title.split("\n").includes(chip.dataset.code) ? "singled" : "faded");
  }
}
for (const kind of ["pointerover", "focusin"]) document.addEventListener(kind, singleOut);
