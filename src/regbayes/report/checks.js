// Find and sort the topics, and unfold the checks for a link.
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const wordsOf = (query) => plain(query).split(/\s+/).filter(Boolean);
const topics = all(".topic"), topicSearch = byId("find-topic"), order = byId("order");
function findTopics() {
  const words = wordsOf(topicSearch.value);
  for (const topic of topics) {
    const text = plain(all("h4, dd, blockquote p", topic).map((x) => x.textContent).join(" "));
    topic.hidden = !words.every((word) => text.includes(word));
  }
  all(".map svg a").forEach((bubble, k) => bubble.classList.toggle("dim", topics[k].hidden));
}
topicSearch.addEventListener("input", findTopics);
order.addEventListener("change", () => {
  const key = (topic) => (order.value ? -topic.dataset[order.value] : 0);
  topics[0].parentNode.append(...[...topics].sort((a, b) => key(a) - key(b)));
});
document.addEventListener("mouseover", ({ target }) => {
  const k = target.matches("u, mark") && /t-(\d+)/.exec(target.className)?.[1];
  if (k) target.title = topics[k].querySelector("h4").textContent;
});

// A link opens whatever its place is folded in.
function reveal(hash) {
  const place = byId(hash.slice(1));
  if (place?.matches(".topic[hidden]")) {
    topicSearch.value = "";
    findTopics();
  }
  place?.closest("details")?.setAttribute("open", "");
}
document.addEventListener("click", ({ target }) => reveal(target.closest("a")?.getAttribute("href") ?? ""));
reveal(location.hash);
