// A page with one document to code: the picker's keys, and those for undo and skip.
import { setUpPicker } from "./picker.js";
import { ask, own } from "./status.js";

const picker = document.querySelector(".picker"), find = picker && setUpPicker(picker);
if (document.getElementById("subject")) find.setAttribute("aria-describedby", "subject");

// A form leaves only for a server that answers. Otherwise the page stays, with its ticks.
document.querySelector("main").addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented || event.submitter?.name) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  if (await ask(own("status"))) form.submit();
  else form.ariaBusy = null;
});

document.addEventListener("keydown", (event) => {
  if (find?.value || event.repeat) return;
  const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
  const isSkip = event.key === "ArrowRight" && event.target === find && !event.altKey && !event.metaKey;
  const form = document.querySelector(isUndo ? ".undo" : "#skip");
  if (form && (isUndo || isSkip)) {
    event.preventDefault();
    form.requestSubmit();
  }
});
