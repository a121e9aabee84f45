// The clusters of a log that has several. Choosing one narrows the timeline and the nodes to it.

import { askAll } from "./api.js";
import { $, fill, h, percent } from "./dom.js";
import { about, here, href, setSeveral } from "./place.js";
import { section } from "./section.js";
import { counted, quantity, stamp } from "./words.js";

const TROUBLED = ["Silent", "Fenced", "NotJoined", "Misconfigured"];

const update = section(
  $("#clusters"),
  (wanted, signal) => askAll("objects/clusters", wanted, signal),
  draw,
);

export function showClusters({ round, clusters }) {
  setSeveral(clusters > 1);
  $("#clusters").hidden = clusters < 2;
  return clusters > 1 && update({ at: round });
}

function draw(clusters) {
  const chosen = here().cluster;
  fill(
    $("#clusters .sum"),
    chosen
      ? h("a", { href: href({ cluster: null, lanes: null }) }, `Only ${chosen} is shown. Show all`)
      : counted(clusters.length, "cluster"),
  );
  fill($("#clusters .body"), h("div.sites", {}, clusters.map(drawCluster)));
}

/** Accelerators if it has any, and otherwise its processors. */
function use({ allocatable, requested, devices, allocatedDevices }) {
  if (devices) return ["devices", allocatedDevices, devices];
  const name = Object.keys(allocatable).find((each) => each.includes("/")) ?? "cpu";
  return [name, quantity(requested[name]), quantity(allocatable[name])];
}

function drawCluster(cluster) {
  const { name, role, state, silentSince, nodes, dispatched } = cluster;
  const [resource, used, whole] = use(cluster);
  const chosen = here().cluster === name;
  const counts = [
    role,
    nodes > 0 && counted(nodes, "node"),
    dispatched > 0 && counted(dispatched, "job"),
  ];
  return h(
    "div.site",
    { "aria-current": chosen && "true" },
    h(
      "div.title",
      {},
      h("a.name", { href: href({ cluster: chosen ? null : name, lanes: null }) }, name),
      h(
        TROUBLED.includes(state) ? "a.state.bad" : "a.state",
        {
          href: href(about({ kind: "cluster", name })),
          title: silentSince ? `Silent since ${stamp(silentSince)}` : "Why",
        },
        state,
      ),
    ),
    h("small", {}, counts.filter(Boolean).join(" · ")),
    whole > 0 && [
      h("div.meter", {}, h("i.own", { style: { width: percent(used / whole) } })),
      h("small", {}, `${used} of ${whole} ${resource}`),
    ],
  );
}
