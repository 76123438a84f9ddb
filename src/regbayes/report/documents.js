// List and search the coded documents. Their text only ever enters the page as text.
if (byId("listing")) {
  const { codes, fields, phrases, documents } = JSON.parse(byId("listing").textContent);
  const search = byId("search"), withCode = byId("with-code"), listed = byId("listed"), more = byId("more");
  const PAGE = 10, PREVIEW = 260;
  let searchable, found = [];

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

  function entry([id, text, values, given]) {
    const [word] = wordsOf(search.value), own = given.find(([k]) => String(k) === withCode.value);
    const from = word ? plain(text).indexOf(word) : (own?.[3][0]?.[0] ?? 0);
    const labels = given.length ? given.map(([k, , , , tone]) => make("bdi", "tag", tone ? `${codes[k]}: ${tone}` : codes[k])) : [make("span", "", "no code")];
    const source = make("cite", "", ...(id ? [make("bdi", "id", id)] : []), ...labels);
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
    const words = wordsOf(search.value), code = withCode.value;
    if (words.length) searchable ??= documents.map(([id, text, values]) => plain([id, text, ...values.map((x) => phrases[x])].join(" ")));
    const tone = byId("with-tone")?.value, isWanted = (x) => (!code || x[0] === Number(code)) && (!tone || x[4] === tone);
    const hasCode = (given) => (code === "none" ? !given.length : !(code || tone) || given.some(isWanted));
    found = documents.filter((x, row) => hasCode(x[3]) && words.every((word) => searchable[row].includes(word)));
    const [n, total] = [found, documents].map((x) => x.length.toLocaleString("en"));
    byId("found").textContent = `${n} of ${total} documents${code ? ", as they were coded and so uncorrected" : ""}. Open one to see why it has its codes.`;
    listed.replaceChildren();
    showMore();
  }

  search.addEventListener("input", find);
  withCode.addEventListener("change", find);
  byId("with-tone")?.addEventListener("change", find);
  more.addEventListener("click", showMore);
  for (const link of all(".read")) {
    link.addEventListener("click", () => {
      [withCode.value, search.value] = [link.dataset.code, ""];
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
