// Save a chart as a PNG that stands alone: with its title, its notes and its source, on white.
{
  const WIDTH = 760, MARGIN = 28, INNER = WIDTH - 2 * MARGIN, ROW = 26, DENSITY = 2;
  const INK = "#1b2330", SOFT = "#59636f", ACCENT = "#2c5ea8", WASH = "#b9cde9";
  const STYLES = ["fill", "stroke", "stroke-width", "stroke-dasharray", "opacity", "font", "text-anchor", "dominant-baseline", "paint-order"];
  const pen = document.createElement("canvas").getContext("2d");
  const font = (size, weight = 400) => `${weight} ${size}px system-ui, sans-serif`;

  function write(text, x, y, style, colour, most) {
    Object.assign(pen, { font: style, fillStyle: colour, textBaseline: "middle" });
    pen.fillText(text, x, y, most);
  }

  // Each part of an image has a height, and draws itself from a given top.
  function paragraph(text, size, colour, weight) {
    const lines = [""];
    pen.font = font(size, weight);
    for (const word of (text ?? "").split(/\s+/).filter(Boolean)) {
      const longer = `${lines.at(-1)} ${word}`.trim();
      if (lines.at(-1) && pen.measureText(longer).width > INNER) lines.push(word);
      else lines[lines.length - 1] = longer;
    }
    const draw = (top) => lines.forEach((line, k) => write(line, MARGIN, top + (k + 0.5) * 1.4 * size, font(size, weight), colour, INNER));
    return { height: lines[0] ? lines.length * 1.4 * size + 8 : 0, draw };
  }

  function bars(table) {
    const rows = all("tbody tr", table), left = MARGIN + 200, full = INNER - 400;
    const drawRow = (row, y) => {
      const [indent, weight] = [row.matches(".child") ? 14 : 0, row.matches(".parent") ? 600 : 400];
      write(row.cells[0].textContent, MARGIN + indent, y, font(14, weight), INK, 190 - indent);
      const bar = row.querySelector(".bar span");
      write(row.querySelector("td small").textContent, bar ? left + full + 66 : left, y, font(12), SOFT, bar ? 140 : full);
      if (!bar) return;
      write(row.querySelector("b").textContent, left + full + 12, y, font(14, 600), INK, 50);
      const [share, low, high] = ["share", "low", "high"].map((x) => full * bar.style.getPropertyValue(`--${x}`));
      pen.fillStyle = pen.strokeStyle = WASH;
      pen[row.querySelector(".hollow") ? "strokeRect" : "fillRect"](left, y - 8, share, 16);
      pen.fillStyle = ACCENT;
      pen.fillRect(left + low, y - 1, high - low, 2);
    };
    return { height: ROW * rows.length + 16, draw: (top) => rows.forEach((row, k) => drawRow(row, top + (k + 0.6) * ROW)) };
  }

  async function drawing(svg) {
    const copy = svg.cloneNode(true), copies = all("*", copy), { width, height } = svg.viewBox.baseVal;
    document.documentElement.classList.add("on-white");
    all("*", svg).forEach((node, k) => {
      const style = getComputedStyle(node);
      for (const name of STYLES) copies[k].style.setProperty(name, style.getPropertyValue(name));
    });
    document.documentElement.classList.remove("on-white");
    const image = new Image(), size = [INNER, (INNER * height) / width];
    image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
    await image.decode();
    return { height: size[1] + 24, draw: (top) => pen.drawImage(image, MARGIN, top + 8, ...size) };
  }

  async function save(figure) {
    const { title, subtitle, note } = figure.dataset, svg = figure.querySelector("svg");
    const chart = svg ? await drawing(svg) : bars(figure.querySelector("table"));
    const parts = [paragraph(title, 20, INK, 600), paragraph(subtitle, 14, INK), chart, paragraph(note, 12, SOFT)];
    const height = parts.reduce((sum, part) => sum + part.height, 2 * MARGIN);
    Object.assign(pen.canvas, { width: DENSITY * WIDTH, height: DENSITY * height });
    pen.scale(DENSITY, DENSITY);
    pen.fillStyle = "#fff";
    pen.fillRect(0, 0, WIDTH, height);
    parts.reduce((top, part) => (part.draw(top), top + part.height), MARGIN);
    pen.canvas.toBlob((png) => download(title, "png", png));
  }

  for (const button of all(".save")) button.addEventListener("click", () => save(button.closest("figure")));
}
