// One part of the page: it loads when what it depends on changes, and shows its own failure.

import { fill, h } from "./dom.js";
import { href } from "./place.js";
import { number, sentence } from "./words.js";

/** Returns update(wanted, version). A `load` is dropped if another is wanted before it ends. */
export function section(root, load, draw) {
  let shown = null;
  let loading = null;
  let data = null;
  return async (wanted, version = null) => {
    const key = JSON.stringify([wanted, version]);
    if (key === shown) return data && draw(data, wanted);
    loading?.abort();
    const { signal } = (loading = new AbortController());
    [shown, data] = [key, null];
    root.setAttribute("aria-busy", "true");
    try {
      const loaded = await load(wanted, signal);
      if (!signal.aborted) draw((data = loaded), wanted);
    } catch (error) {
      if (signal.aborted) return;
      shown = null;
      fill(
        root.querySelector(".body"),
        h("p.empty.bad", { role: "alert" }, sentence(error.message)),
      );
    } finally {
      if (!signal.aborted) root.setAttribute("aria-busy", "false");
    }
  };
}

/** Links to the pages before and after. `name` is the offset's name in the URL. */
export function pager(name, offset, size, total) {
  if (!offset && total <= size) return null;
  const link = (text, to) => h("a", { href: href({ [name]: to }) }, text);
  const range = `${number(Math.min(total, offset + 1))}–${number(Math.min(total, offset + size))}`;
  return h(
    "p.pager",
    {},
    offset > 0 && link("‹ Previous", Math.max(0, offset - size)),
    h("span.muted", {}, `${range} of ${number(total)}`),
    offset + size < total && link("Next ›", offset + size),
  );
}
