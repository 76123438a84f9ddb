// One document's page: code a passage, or remove one.
import { send } from "./dock.js";
import { setUpPassages } from "./passages.js";

setUpPassages(() => location.reload());
for (const button of document.querySelectorAll("[data-passage]")) {
  button.addEventListener("click", async () => {
    if (await send(`${location.pathname}/passages/remove`, { entry: button.dataset.passage })) location.reload();
  });
}
