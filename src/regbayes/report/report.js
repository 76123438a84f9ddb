"use strict";
// The findings are complete without the scripts. This one has what they share, reads charts and unfolds.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

function download(title, suffix, blob) {
  const name = title.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  Object.assign(document.createElement("a"), { download: `${name}.${suffix}`, href: URL.createObjectURL(blob) }).click();
}

// A line chart reads out the row of its table that the pointer or the arrow keys choose.
for (const chart of all("svg.line")) {
  const figure = chart.parentNode, points = all(".point", chart);
  let current = -1;
  const choose = (k) => {
    current = Math.min(Math.max(k, 0), points.length - 1);
    points.forEach((point, place) => point.classList.toggle("chosen", place === current));
    const row = all("tbody tr", figure).find((x) => x.dataset.group === points[current].dataset.group);
    const [group, share, interval, n] = [...row.cells].map((cell) => cell.textContent);
    figure.querySelector(".readout").textContent = `${group}: ${share} (${interval}), of ${n} ${figure.dataset.unit}`;
  };
  const chooseNearest = ({ clientX }) => {
    const distances = points.map((point) => Math.abs(point.getBoundingClientRect().x - clientX));
    choose(distances.indexOf(Math.min(...distances)));
  };
  chart.addEventListener("pointerdown", chooseNearest);
  chart.addEventListener("pointermove", chooseNearest);
  chart.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: points.length }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    choose(next);
  });
}

// Where the waves do not all fit, the latest are shown first.
for (const waves of all("#trends .scroll")) waves.scrollLeft = waves.scrollWidth;

let closed = [];
addEventListener("beforeprint", () => {
  closed = all(".check:not([open])");
  for (const folded of closed) folded.open = true;
});
addEventListener("afterprint", () => {
  for (const folded of closed) folded.open = false;
});

for (const control of all(".controls, .save, .read")) control.hidden = false;
