// Who waits, in the order of their turns, and for what.

import { ask } from "./api.js";
import { $, empty, fill, h } from "./dom.js";
import { about, here, href } from "./place.js";
import { pager, section } from "./section.js";
import { counted } from "./words.js";

const ROWS = 6;

const update = section(
  $("#pending"),
  (wanted, signal) => ask("objects/pending", wanted, signal),
  draw,
);
export const showPending = (round) => update({ at: round, offset: here().waiting, limit: ROWS });

function draw({ items, total }, { offset }) {
  $("#pending .sum").textContent = total ? counted(total, "workload") : "";
  fill(
    $("#pending .body"),
    total ? h("ol.waiting-list", {}, items.map(drawItem)) : empty("Nothing waits at this moment."),
    pager("waiting", Number(offset ?? 0), ROWS, total),
  );
}

function drawItem({ kind, namespace, name, queue, position, priority, reason }) {
  const target = about({ kind: kind === "PodGroup" ? kind : "workload", namespace, name });
  const standing = [
    position && `no. ${position}${queue && ` in ${queue}`}`,
    `priority ${priority}`,
  ];
  return h(
    "li",
    {},
    h("a.name", { href: href(target) }, name, h("small", {}, namespace)),
    h("small", {}, standing.filter(Boolean).join(" · ")),
    h("p", {}, reason),
  );
}
