"use strict";
const form = document.querySelector("form[data-key]");
const rater = document.getElementById("rater");
const statusLine = document.getElementById("status");
const sections = [...document.querySelectorAll("section")];
const storeKey = `regbayes-ratings-${form.dataset.key}`;

const beliefIn = (section) => section.querySelector(":checked").value;
const countRated = () => sections.filter(beliefIn).length;

// An apostrophe stops a spreadsheet from running a name, or from making a number or date of it.
// The reader in io/beliefs.py takes it off again.
function textCell(text) {
  const inert = /^\s*[=+\-@'0-9]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

function table() {
  const name = textCell(rater.value.trim());
  const rows = sections.map((x) => [textCell(x.dataset.rule), name, beliefIn(x)].join(","));
  return ["rule,rater,belief", ...rows, ""].join("\r\n");
}

function refresh() {
  statusLine.textContent = `${countRated()} of ${sections.length} rated`;
  document.getElementById("table").value = table();
}

function save() {
  if (!form.reportValidity()) return;
  if (!countRated()) {
    statusLine.textContent = "Rate at least one rule first.";
    return;
  }
  const link = document.createElement("a");
  const name = rater.value.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  link.download = `beliefs-${name || "rater"}.csv`;
  link.href = URL.createObjectURL(new Blob(["\ufeff", table()], { type: "text/csv" }));
  link.click();
  statusLine.textContent = `Saved ${link.download}. Send it back.`;
}

// The answers outlive a reload. Where the browser stores nothing, leaving asks first instead.
function keep() {
  const answers = { rater: rater.value, beliefs: sections.map(beliefIn) };
  try {
    localStorage.setItem(storeKey, JSON.stringify(answers));
  } catch {
    window.onbeforeunload = (event) => event.preventDefault();
  }
}

function restore() {
  try {
    const answers = JSON.parse(localStorage.getItem(storeKey));
    rater.value = answers.rater;
    sections.forEach((section, k) => {
      for (const choice of section.querySelectorAll("input")) choice.checked = choice.value === answers.beliefs[k];
    });
  } catch {
    // Nothing is stored.
  }
  refresh();
}

form.addEventListener("input", () => {
  keep();
  refresh();
});
document.getElementById("clear").addEventListener("click", () => document.querySelector("dialog").showModal());
document.getElementById("clear-all").addEventListener("click", () => {
  form.reset();
  form.dispatchEvent(new Event("input"));
});
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("save").addEventListener("click", save);
window.addEventListener("pageshow", restore);
