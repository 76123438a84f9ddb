// Tick codes by keyboard. Letters find a code and Enter ticks it; so does its number.
// With nothing typed, Enter saves. + - and = give the tone of the code that was ticked last.
const TONES = { "+": "praise", "-": "complaint", "=": "neutral" };
const plain = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ").trim();

export function setUpPicker(picker) {
  const find = picker.querySelector(".find"), form = picker.closest("form");
  const choices = [...picker.querySelectorAll(".choice")];
  const boxOf = (choice) => choice.querySelector("input");
  const explain = (choice) => (picker.querySelector(".meaning").textContent = choice?.title ?? "");
  const hasDigits = choices.some((choice) => /^\d/.test(boxOf(choice).value));
  let shown = choices, current = -1, latest;

  function narrow() {
    const typed = plain(find.value), nameOf = (choice) => plain(boxOf(choice).value);
    shown = choices.filter((x) => typed.split(" ").every((part) => nameOf(x).includes(part)));
    const tests = [(name) => name === typed, (name) => ` ${name}`.includes(` ${typed}`), () => true];
    const best = tests.map((test) => shown.findIndex((x) => test(nameOf(x)))).find((k) => k >= 0);
    current = typed ? (best ?? -1) : -1;
    draw();
  }

  function draw() {
    for (const choice of choices) {
      const place = shown.indexOf(choice), hasKey = place < 9 && !find.value && !hasDigits;
      choice.hidden = place < 0;
      choice.classList.toggle("current", place >= 0 && place === current);
      choice.querySelector("kbd").textContent = hasKey ? place + 1 : "";
    }
    const ticked = choices.map(boxOf).filter((box) => box.checked).map((box) => box.value);
    let said = ticked.length ? `Ticked: ${ticked.join(", ")}` : "Nothing is ticked.";
    if (find.value && !shown.length) said = "No code has that in its name.";
    if (shown[current]) said = `Enter ${boxOf(shown[current]).checked ? "unticks" : "ticks"} ${boxOf(shown[current]).value}.`;
    picker.querySelector(".ticked").textContent = said;
    picker.querySelector(".save").textContent = ticked.length ? "Save" : picker.dataset.none;
    explain(shown[current]);
  }

  function move(step) {
    current = Math.min(Math.max(current + step, -1), shown.length - 1);
    draw();
    shown[current]?.scrollIntoView({ block: "nearest" });
  }

  find.addEventListener("input", narrow);
  find.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const numbered = !find.value && !hasDigits && /^[1-9]$/.test(event.key) && shown[event.key - 1];
    const ticked = [latest, ...choices].find((x) => x && boxOf(x).checked);
    const tone = !find.value && TONES[event.key] && ticked?.querySelector(".tone");
    if (numbered) boxOf(numbered).click();
    else if (tone) tone.value = TONES[event.key];
    else if (event.key === "ArrowDown") move(1);
    else if (event.key === "ArrowUp") move(-1);
    else if (event.key !== "Enter") return;
    else if (shown[current]) boxOf(shown[current]).click();
    else if (!find.value && !event.repeat) form.requestSubmit();
    event.preventDefault();
  });
  picker.addEventListener("change", ({ target }) => {
    if (target.type !== "checkbox") return;
    latest = target.closest(".choice");
    if ("single" in picker.dataset) choices.map(boxOf).forEach((box) => (box.checked &&= box === target));
    if (target.closest(".choice").matches(":hover")) find.focus({ preventScroll: true });
    find.value = "";
    narrow();
  });
  for (const kind of ["mouseover", "focusin"]) {
    picker.addEventListener(kind, ({ target }) => explain(target.closest(".choice") ?? shown[current]));
  }
  draw();
  return find;
}
