// Save any table as a CSV file for Excel. A cell's data-save has the cells that it becomes.
function saveCsv(title, rows) {
  // Where the decimal mark is a comma, Excel expects semicolons between the cells.
  const hasComma = (0.5).toLocaleString(navigator.language).includes(",");
  // A leading tab keeps Excel from running text as a formula, or reading it as a number or a date.
  const RISKY = /^\s*[=+\-@＝＋－＠#]|^[\s\p{P}\p{S}]*(?:\p{N}|\p{L}{3,9}[\s\p{P}]*\p{N}[\s\p{P}\p{N}]*$|(?:true|false)\s*$)/iu;
  const written = (cell) => {
    if (typeof cell === "number") return String(cell).replace(".", hasComma ? "," : ".");
    return cell ? `"${RISKY.test(cell) ? "\t" : ""}${cell.replaceAll('"', '""')}"` : "";
  };
  const lines = rows.map((row) => `${row.map(written).join(hasComma ? ";" : ",")}\r\n`);
  download(title, "csv", new Blob(["\ufeff", ...lines], { type: "text/csv" }));
}

{
  function cellsOf(cell) {
    if (cell.dataset.save) return JSON.parse(cell.dataset.save);
    const text = cell.textContent.replace(/\s+/g, " ").trim(), number = Number(text.replaceAll(",", "").replace("−", "-"));
    if (!cell.matches("td.n") || !text) return Array(cell.colSpan).fill(text);
    return [text === "–" ? null : Number.isNaN(number) ? text : number];
  }

  // A table that is folded away or cut short on a phone is still saved whole, with its note.
  function save(table) {
    const rows = [...table.rows].map((row) => [...row.cells].filter((x) => !x.matches("[aria-hidden]")).flatMap(cellsOf));
    const { title, note } = table.closest("[data-title]").dataset;
    saveCsv(title, note ? [...rows, [], [title], [note]] : rows);
  }

  for (const table of all("table")) {
    const place = table.closest(".scroll") ?? table;
    if (!place.nextElementSibling?.matches(".tools")) place.after(Object.assign(document.createElement("div"), { className: "tools" }));
    const button = Object.assign(document.createElement("button"), { type: "button", className: "save-table", textContent: "Save table" });
    button.addEventListener("click", () => save(table));
    place.nextElementSibling.append(button);
  }
}
