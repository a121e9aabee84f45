// On a shadow's log: what Reckon would have done, beside what the other scheduler did.

import { ask } from "./api.js";
import { $, empty, fill, h } from "./dom.js";
import { about, here, href } from "./place.js";
import { pager, section } from "./section.js";

const ROWS = 6;

const update = section(
  $("#advice"),
  (wanted, signal) => ask("objects/advice", wanted, signal),
  draw,
);

export function showAdvice({ round, shadow }) {
  $("#advice").hidden = !shadow;
  return shadow && update({ at: round, offset: here().advised, limit: ROWS });
}

function draw({ items, total }, { offset }) {
  fill(
    $("#advice .body"),
    total ? h("ol.waiting-list", {}, items.map(drawItem)) : empty("Nothing has waited yet."),
    pager("advised", Number(offset ?? 0), ROWS, total),
  );
}

function drawItem({ kind, namespace, name, finding, summary, round }) {
  const target = { ...about({ kind, namespace, name }), at: round };
  return h(
    "li",
    {},
    h("a.name", { href: href(target) }, name, h("small", {}, namespace)),
    h("small", {}, finding),
    h("p", {}, summary),
  );
}
