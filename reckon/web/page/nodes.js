// The nodes: a card each while they are few, and one canvas when they are many.

import { askAll } from "./api.js";
import { colourOf } from "./colours.js";
import { $, empty, fill, h, percent } from "./dom.js";
import { mosaic } from "./mosaic.js";
import { about, go, here, href, several } from "./place.js";
import { section } from "./section.js";
import { cellsOf, describe, sum } from "./tiles.js";
import { counted, number } from "./words.js";

const MOST_CARDS = 60;
const MOST_IN_LEGEND = 8;
let coloured = null;

async function load(wanted, signal) {
  return (await Promise.all([askAll("map", wanted, signal), coloured]))[0];
}

const update = section($("#nodes"), load, draw);

/** It is drawn once the `queues` are, which gives them their colours. */
export function showNodes(round, queues) {
  coloured = queues;
  if (document.activeElement !== $("#nodes-filter")) $("#nodes-filter").value = here().nodes ?? "";
  return update({ at: round });
}

function draw(all) {
  const text = (here().nodes ?? "").toLowerCase();
  const { cluster } = here();
  const nodes = all.filter(
    (node) => node.name.toLowerCase().includes(text) && (!cluster || node.cluster === cluster),
  );
  const used = new Map();
  for (const [queue, count] of nodes.flatMap((node) => Object.entries(node.used))) {
    used.set(queue, (used.get(queue) ?? 0) + count);
  }
  const taken = sum(used.values());
  const devices = taken + sum(nodes.map((node) => node.free + node.unavailable));
  const share = devices ? ` · ${number(taken)} of ${counted(devices, "device")} in use` : "";
  $("#nodes .sum").textContent = counted(nodes.length, "node") + share;
  const largest = [...used]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_IN_LEGEND)
    .sort();
  const legend = largest.map(([queue]) => [colourOf(queue), queue || "no queue"]);
  if (nodes.some((node) => node.free)) legend.push(["--free", "free"]);
  if (nodes.some((node) => node.unavailable)) legend.push(["--bad", "unavailable"]);
  fill(
    $("#nodes .legend"),
    legend.map(([colour, name]) => h("li", {}, cell(colour), name)),
  );

  const body = $("#nodes .body");
  if (!nodes.length)
    return fill(body, empty(text ? "No node matches." : "There are no nodes at this moment."));
  const few = nodes.length <= MOST_CARDS;
  fill(
    body,
    [...Map.groupBy(nodes, (node) => node.cluster)].map(([name, own]) => [
      several() && h("h3", {}, name),
      few ? h("div.cards", {}, own.map(drawCard)) : mosaic(own, body),
    ]),
  );
}

const cell = (colour) => h("i", { style: { background: `var(${colour})` } });

function drawCard(node) {
  const target = about({ ...node, kind: "node" });
  const meter = (name, value) => [
    h("small", {}, name),
    h("div.meter", {}, h("i.own", { style: { width: percent(value / 100) } })),
  ];
  return h(
    "a.node",
    {
      href: href(target),
      title: describe(node),
      "aria-current": here().object === target.object && here().in == target.in && "true",
    },
    h("span.name", {}, node.name, node.cordoned && h("small.bad", {}, "cordoned")),
    h("div.cells", {}, cellsOf(node).map(cell)),
    h("div.load", {}, meter("cpu", node.cpu), meter("mem", node.memory)),
  );
}

$("#nodes-filter").addEventListener("input", ({ target }) =>
  go({ nodes: target.value }, { replace: true }),
);
