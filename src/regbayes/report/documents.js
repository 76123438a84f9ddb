// List and search the coded documents. Their text only ever enters the page as text.
if (byId("listing")) {
  const { codes, fields, phrases, documents, unit } = JSON.parse(byId("listing").textContent);
  const search = byId("search"), withCode = byId("with-code"), listed = byId("listed"), more = byId("more");
  const filters = all("select[data-field]");
  const PAGE = 10, PREVIEW = 260;
  let searchable, query, found = [];

  const make = (tag, className, ...children) => {
    const node = Object.assign(document.createElement(tag), { className, dir: "auto" });
    node.append(...children);
    return node;
  };

  // Offsets count code points, as Python's do.
  const marked = (text, passages) => {
    const letters = [...text], part = (...ends) => letters.slice(...ends).join(""), pieces = [];
    let done = 0;
    for (const [start, end] of [...passages].sort((a, b) => a[0] - b[0])) {
      if (end - start >= letters.length - 2) return [text];
      pieces.push(part(done, start), make("mark", "", part(Math.max(start, done), end)));
      done = end;
    }
    return [...pieces, part(done)];
  };

  const preview = (text, from) => {
    const letters = [...text], start = from < PREVIEW / 2 ? 0 : from - 40;
    let shown = letters.slice(start, start + PREVIEW).join("");
    if (start) shown = `… ${shown.replace(/^\S{0,20}\s/, "")}`;
    return letters.length > start + PREVIEW ? `${shown.replace(/\s\S{0,20}$/, "")} …` : shown;
  };

  // A text's words as a codebook sees them, between spaces. "|" ends a sentence, and "^" follows US, which is not "us".
  const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
  const LETTERS = `(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]|[\\0\\x01])+`;
  const WORD = new RegExp(`${LETTERS}\\^?|[${UNSPACED}\\p{Extended_Pictographic}|]`, "gu");
  const HOSTS = { ca: "can", wo: "will", sha: "shall", ai: "is" };
  const wordsIn = (text) => text.normalize("NFKC").replace(/[|^]/g, " ")
    .replace(/\b[a-z](?:\.[a-z])+\b\.?/gi, (x) => x.replaceAll(".", "").toUpperCase())
    .replace(/(?<![A-Z]{2} )\b(?:US|IT|UN|WHO)\b(?! [A-Z]{2})/g, "$&^").toLowerCase().replaceAll("ß", "ss")
    .replace(/\b(\w+)n['’]t\b/g, (_, host) => `${Object.hasOwn(HOSTS, host) ? HOSTS[host] : host} nt`)
    .replace(/(?<!\b(?:mrs?|ms|dr))\p{STerm}(?!\d)|\n\s*\n/gu, "|").match(WORD) ?? [];

  // A word or a phrase, in which * and ? are wildcards. One with no letter, such as :), is looked for as it is.
  function term([, minus, phrase, word]) {
    const text = phrase ?? word, words = wordsIn(text.replace(/\*+/g, "\0").replaceAll("?", "\x01")).filter((x) => x !== "|");
    const sources = words.map((x) => x.replace("^", "\\^").replaceAll("\0", "[^ |]*").replaceAll("\x01", "[^ |^]"));
    const pattern = words.length ? new RegExp(` ${sources.join("\\^? ")}\\^?(?= )`, "gu") : null;
    return { text, pattern, isExcluded: Boolean(minus), first: words[0]?.match(/[^\0\x01^]+/)?.[0] ?? "" };
  }

  // Any part between commas will do, with all its words and none after a minus, as in workbench/selection.py.
  function parsed(query) {
    const termsOf = (part) => [...part.matchAll(/(-?)(?:["“]([^"“”]*)["”]?|([^\s"“]+))/g)].map(term).filter((x) => x.text.trim());
    const parts = (query.match(/(?:["“][^"“”]*["”]?|[^"“,，、])+/g) ?? []).map(termsOf).filter((x) => x.length);
    const wanted = parts.filter((x) => x.length > 1 || !x[0].isExcluded), takenOut = parts.filter((x) => !wanted.includes(x)).flat();
    return wanted.length ? { wanted, takenOut } : { wanted: [takenOut], takenOut: [] };
  }

  function fits(row) {
    const holds = ({ text, pattern }, words) => (pattern ? words.search(pattern) >= 0 : documents[row][1].includes(text));
    const left = query.takenOut.reduce((words, x) => (x.pattern ? words.replace(x.pattern, " |") : words), searchable?.[row]);
    return query.wanted.some((terms) => terms.every((x) => (x.isExcluded ? !holds(x, searchable[row]) : holds(x, left))));
  }

  const labelOf = ([k, , , , tone]) => (tone ? `${codes[k]}: ${tone}` : codes[k]);

  function entry([id, text, values, given]) {
    const words = query.wanted.flat().filter((x) => x.first && !x.isExcluded).map((x) => x.first).join("|");
    const own = given.find(([k]) => String(k) === withCode.value), places = [`(?<!\\p{L})(?:${words})(?!\\p{L})`, `(?<!\\p{L})(?:${words})`, words];
    const from = words ? (places.map((x) => text.search(new RegExp(x, "iu"))).find((k) => k >= 0) ?? 0) : (own?.[3][0]?.[0] ?? 0);
    const labels = given.length ? given.map((x) => make("bdi", "tag", labelOf(x))) : [make("span", "", "no code")];
    const origin = filters.map((x) => make("bdi", "origin", phrases[values[x.dataset.field]]));
    const source = make("cite", "", ...(id ? [make("bdi", "id", id)] : []), ...labels, ...origin);
    const whole = make("p", "whole", text), reasons = make("ul", "reasons");
    for (const [k, percent, why, passages, tone] of given) {
      const chance = percent === null ? "" : ` ${tone ? "The code's probability is" : "Probability"} ${Math.min(percent, 99)}%.`;
      const button = make("button", "tag", codes[k]);
      button.addEventListener("click", () => whole.replaceChildren(...marked(text, passages)));
      reasons.append(make("li", "", button, ` ${phrases[why]}${chance}`));
    }
    if (given.length) whole.replaceChildren(...marked(text, (own ?? given[0])[3]));
    const about = values.map((x, k) => phrases[x] && `${fields[k]}: ${phrases[x]}`).filter(Boolean).join(" · ");
    const summary = make("summary", "", make("span", "preview", preview(text, from)), source);
    return make("details", "document", summary, whole, reasons, make("p", "soft", about));
  }

  function showMore() {
    listed.append(...found.slice(listed.children.length).slice(0, PAGE).map(entry));
    more.hidden = listed.children.length === found.length;
  }

  function find() {
    const code = withCode.value, spaced = (text) => ` ${wordsIn(text).join(" ")} `;
    const isSearched = (_, k) => !filters.some((x) => x.dataset.field === String(k));  // a question's wording is not its answer
    query = parsed(search.value);
    if (query.wanted[0].length) searchable ??= documents.map(([id, text, values]) => spaced([id, text, ...values.filter(isSearched).map((x) => phrases[x])].join("\n\n")));
    const tone = byId("with-tone")?.value, isWanted = (x) => (!code || x[0] === Number(code)) && (!tone || x[4] === tone);
    const hasCode = (given) => (code === "none" ? !given.length : !(code || tone) || given.some(isWanted));
    const isChosen = (values) => filters.every((x) => !x.value || values[x.dataset.field] === Number(x.value));
    found = documents.filter((x, row) => hasCode(x[3]) && isChosen(x[2]) && fits(row));
    const [n, total] = [found, documents].map((x) => x.length.toLocaleString("en"));
    byId("found").textContent = `${n} of ${total} ${unit}${code ? ", as they were coded and so uncorrected" : ""}. ${byId("found").dataset.hint}`;
    listed.replaceChildren();
    showMore();
  }

  function saveList() {
    const first = documents.some(([id]) => id) ? 0 : 1;
    const rows = found.map(([id, text, values, given]) => [id, ...values.map((x) => phrases[x]), text, given.map(labelOf).join("; ")]);
    saveCsv(`${document.title} ${unit}`, [["Id", ...fields, "Text", "Codes"], ...rows].map((row) => row.slice(first)));
  }

  search.addEventListener("input", find);
  for (const select of all("#documents select")) select.addEventListener("change", find);
  byId("save-list").addEventListener("click", saveList);
  more.addEventListener("click", showMore);
  for (const link of all(".read")) {
    link.addEventListener("click", () => {
      for (const control of all("#documents :is(input, select)")) control.value = "";
      withCode.value = link.dataset.code;
      find();
    });
  }
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    search.focus();
  });
  find();
}
