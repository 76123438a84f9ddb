// Beside a code's or a rule's form: what its words match, and words to add.
import { whileTyping } from "./typing.js";

const form = document.querySelector("[data-matches]"), panel = document.getElementById("matches");
const words = form.elements.words, refusal = form.querySelector(".notice");

const send = whileTyping(form, form.dataset.matches, (html) => {
  panel.innerHTML = html;  // from our own template, which escapes the user's text
  panel.ariaBusy = null;
  if (refusal?.isConnected) panel.querySelector(".notice")?.remove();  // it says the same
});

function update() {
  panel.ariaBusy = "true";
  send();
}

panel.addEventListener("click", (event) => {
  const word = event.target.closest("[data-word]")?.dataset.word;
  if (!word) return;
  words.value = [words.value.replace(/[,\s]+$/, ""), word].filter(Boolean).join(", ");
  words.focus();
  update();
});
form.addEventListener("input", () => {
  refusal?.remove();
  update();
});
update();
