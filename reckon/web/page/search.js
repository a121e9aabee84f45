// The search box: objects of this moment, and of any other.

import { ask } from "./api.js";
import { $, fill, h } from "./dom.js";
import { about, go, here } from "./place.js";
import { number, sentence } from "./words.js";

const [SHOWN, PAUSE_MS] = [12, 120];
const [input, list] = [$("#search"), $("#found")];
let hits = [];
let active = 0;
let timer = null;
let asking = null;

async function search() {
  const { signal } = (asking = new AbortController());
  try {
    const page = await ask("search", { q: input.value, at: here().at, limit: SHOWN }, signal);
    const more = page.total - page.items.length;
    show(
      page.items,
      page.total ? more > 0 && `And ${number(more)} more.` : "Nothing has such a name.",
    );
  } catch (error) {
    if (!signal.aborted) show([], sentence(error.message));
  }
}

function show(found, note) {
  hits = found;
  fill(list, hits.map(drawHit), note && h("li.muted", { role: "presentation" }, note));
  reveal(true);
  activate(0);
}

function drawHit(hit, index) {
  return h(
    "li",
    {
      id: `hit-${index}`,
      role: "option",
      onclick: () => open(hit),
      onpointermove: () => activate(index),
    },
    h("span.kind", {}, hit.kind),
    h("span.name", {}, hit.name, h("small", {}, hit.namespace)),
    hit.round !== null && h("small", {}, `at round ${number(hit.round)}`),
  );
}

function activate(index) {
  active = (index + hits.length) % (hits.length || 1);
  hits.forEach((_, n) => list.children[n].setAttribute("aria-selected", n === active));
  input.setAttribute("aria-activedescendant", hits.length ? `hit-${active}` : "");
}

function reveal(shown) {
  list.hidden = !shown;
  input.setAttribute("aria-expanded", shown);
}

function close() {
  clearTimeout(timer);
  asking?.abort();
  hits = [];
  reveal(false);
}

function open(hit) {
  input.value = "";
  input.blur();
  go(hit.round === null ? about(hit) : about(hit, hit.round));
}

input.addEventListener("input", () => {
  clearTimeout(timer);
  asking?.abort();
  if (input.value.trim()) timer = setTimeout(search, PAUSE_MS);
  else close();
});
input.addEventListener("blur", close);
list.addEventListener("pointerdown", (event) => event.preventDefault()); // Or the blur comes first.
input.addEventListener("keydown", (event) => {
  if (event.key === "ArrowDown") activate(active + 1);
  else if (event.key === "ArrowUp") activate(active - 1);
  else if (event.key === "Enter" && hits.length) open(hits[active]);
  else if (event.key === "Escape") input.blur();
  else return;
  event.preventDefault();
});
