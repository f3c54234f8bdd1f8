// Search, the filter and the copy buttons. The page reads whole without them.
document.documentElement.classList.add("scripted");
const search = document.getElementById("search");
const status = document.getElementById("status");
const evidence = document.getElementById("evidence");
const all = (selector, within = evidence) => [...within.querySelectorAll(selector)];
const MOST_TO_OPEN = 20;
const texts = new WeakMap();
let opened = [];

function textOf(element) {
  if (!texts.has(element)) texts.set(element, element.textContent.toLowerCase());
  return texts.get(element);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isFiltering = Boolean(words.length || status.value);
  const holds = (text) => words.every((word) => text.includes(word));
  for (const details of opened.splice(0)) details.open = false;
  const shown = all("[data-status]").filter((item) => {
    const heading = item.closest(".group")?.querySelector("h3");
    const hasStatus = !status.value || item.dataset.status.split(" ").includes(status.value);
    item.hidden = !hasStatus || !holds((heading ? textOf(heading) : "") + textOf(item));
    return !item.hidden;
  });
  // A clause that matches by some of its checks shows only those.
  for (const clause of all("#clauses .clause")) {
    const checks = all("li", clause);
    const matching = new Set(clause.hidden ? [] : checks.filter((check) => holds(textOf(check))));
    for (const check of checks) check.hidden = matching.size > 0 && !matching.has(check);
    if (words.length && matching.size && !clause.open && shown.length <= MOST_TO_OPEN) {
      clause.open = true;
      opened.push(clause);
    }
  }
  for (const part of all("section, .group")) {
    part.hidden = isFiltering && !part.querySelector("[data-status]:not([hidden])");
  }
  document.body.classList.toggle("filtering", isFiltering);
  document.getElementById("matches").value = isFiltering ? `${shown.length} found` : "";
}

function showEverything() {
  if (!document.body.classList.contains("filtering")) return;
  search.value = status.value = "";
  filter();
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // the page may not use the clipboard, but Ctrl-C now does it
  }
  button.addEventListener("blur", () => (button.textContent = "Copy"), { once: true });
}

for (const control of [search, status]) {
  control.addEventListener("input", () => {
    filter();
    scrollTo(0, 0);
  });
}
document.addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  const link = target.closest("a[href^='#']");
  const place = link && document.getElementById(decodeURIComponent(link.hash.slice(1)));
  if (!place) return;
  if (place.closest("[hidden]") || !evidence.contains(place)) showEverything();
  const details = place.closest("details");
  if (details) details.open = true;
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    search.focus();
  }
});
// What is signed on paper is the whole report, whatever the screen shows.
addEventListener("beforeprint", () => {
  showEverything();
  opened = all("details:not([open])");
  for (const details of opened) details.open = true;
});
addEventListener("afterprint", filter);
