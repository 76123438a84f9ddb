// Tick codes by keyboard. Letters find a code and Enter ticks it; its number ticks it at once.
// With nothing typed, Enter saves. + - and = give the tone of the code that was ticked last.
const TONES = { "+": "praise", "-": "complaint", "=": "neutral" };
const plain = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ").trim();

export function setUpPicker(picker) {
  const find = picker.querySelector(".find"), form = picker.closest("form");
  const choices = [...picker.querySelectorAll(".choice")];
  const boxOf = (choice) => choice.querySelector("input");
  const explain = (choice) => (picker.querySelector(".meaning").textContent = choice?.title ?? "");
  const numberOf = (choice) => choice.querySelector("kbd").textContent;
  let shown = choices, current = -1, latest;

  function narrow() {
    const typed = plain(find.value), nameOf = (choice) => plain(boxOf(choice).value);
    const isNumber = /^\d+$/.test(typed) && choices.some(numberOf);
    const numbered = isNumber && choices.find((x) => numberOf(x) === typed);
    if (numbered) return boxOf(numbered).click();
    const isNumbered = (x) => Number(numberOf(x)) === Number(typed);
    const hasNumber = (x) => isNumbered(x) || numberOf(x).startsWith(typed);
    const hasName = (x) => typed.split(" ").every((part) => nameOf(x).includes(part));
    shown = choices.filter(isNumber ? hasNumber : hasName);
    const byName = [(x) => nameOf(x) === typed, (x) => ` ${nameOf(x)}`.includes(` ${typed}`), () => true];
    const best = (isNumber ? [isNumbered] : byName).map((test) => shown.findIndex(test)).find((k) => k >= 0);
    current = typed ? (best ?? -1) : -1;
    draw();
  }

  function draw() {
    for (const choice of choices) {
      const place = shown.indexOf(choice);
      choice.hidden = place < 0;
      choice.classList.toggle("current", place >= 0 && place === current);
    }
    const ticked = choices.map(boxOf).filter((box) => box.checked).map((box) => box.value);
    let said = ticked.length ? `Ticked: ${ticked.join(", ")}` : "Nothing is ticked.";
    if (find.value && !shown.length) said = "No code has that name or number.";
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
    const ticked = [latest, ...choices].find((x) => x && boxOf(x).checked);
    const tone = !find.value && TONES[event.key] && ticked?.querySelector(".tone");
    if (tone) tone.value = TONES[event.key];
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
