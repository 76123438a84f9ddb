// Talk to the server from a list, and say at the foot of the window what came of it.
import { refresh } from "./status.js";

const NO_ANSWER = "The workbench does not answer. Start it again, and open its new address.";
const FAULT = "Something went wrong. Open the page again.";
const told = document.getElementById("told"), [undoButton, closeButton] = told.querySelectorAll("button");

// Markup from our own templates, which escape the user's text.
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

export function tell(text, { isBad = false, undo = null } = {}) {
  told.hidden = false;
  told.classList.toggle("bad", isBad);
  told.firstElementChild.textContent = text;
  undoButton.hidden = !undo;
  undoButton.onclick = undo;
}

// The answer as a page or as data, or null once the fault has been told. `fields` make it a save.
export async function send(path, fields, query = {}) {
  const url = new URL(path, location), author = document.body.dataset.author;
  url.search = new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), ...query, author });
  const options = fields && { method: "POST", body: new URLSearchParams(fields) };
  options?.body.set("project", document.body.dataset.project);
  const response = await fetch(url, options).catch(() => null);
  const fail = (text) => tell(text, { isBad: true }) ?? null;
  if (!response || response.status === 403) return fail(`${fields ? "Nothing was saved. " : ""}${NO_ANSWER}`);
  if (fields) refresh();
  const isData = response.headers.get("Content-Type")?.includes("json");
  const answer = isData ? await response.json() : parse(await response.text());
  if (answer.error) return fail(answer.error);
  if (!response.ok && !answer.querySelector(".correction")) return fail(answer.querySelector("main h1 + p")?.textContent ?? FAULT);
  if (told.matches(".bad")) told.hidden = true;
  return answer;
}

// Run `work`, unless the same form or button is still at it.
export async function once(element, work) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  await work().finally(() => (element.ariaBusy = null));
}

closeButton.addEventListener("click", () => (told.hidden = true));
