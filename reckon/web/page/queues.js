// The tree of queues, each with its use of one resource against its quota.

import { askAll } from "./api.js";
import { colourOf, learnQueues } from "./colours.js";
import { $, empty, fill, h, percent } from "./dom.js";
import { about, go, here, href } from "./place.js";
import { pager, section } from "./section.js";
import { counted, quantity } from "./words.js";

const ROWS = 30;

async function load(wanted, signal) {
  const queues = await askAll("objects/queues", wanted, signal);
  learnQueues(queues.filter(({ kind }) => kind.endsWith("Queue") && kind !== "LocalQueue"));
  return queues.filter((queue, index) => !redundant(queue, queues[index - 1], queues[index + 1]));
}

/** A ClusterQueue's only LocalQueue would repeat its figures. */
const redundant = ({ kind, state }, above, below) =>
  kind === "LocalQueue" &&
  state === "Open" &&
  above?.kind === "ClusterQueue" &&
  !(below?.kind === "LocalQueue" && below.depth > above.depth);

const update = section($("#queues"), load, draw);
export const showQueues = (round) => update({ at: round });

function draw(queues) {
  const names = new Set(queues.flatMap((queue) => queue.resources.map((each) => each.resource)));
  const resources = [...names].sort(
    (a, b) => /[./]/.test(b) - /[./]/.test(a) || a.localeCompare(b),
  );
  const resource = names.has(here().resource) ? here().resource : resources[0];
  if (resources.join() !== [...$("#resource").options].map((option) => option.value).join()) {
    fill(
      $("#resource"),
      resources.map((name) => h("option", { value: name }, name)),
    );
  }
  Object.assign($("#resource"), { value: resource, hidden: !resource });
  const figuresOf = (queue) => queue.resources.filter((each) => each.resource === resource);
  const most = queues.flatMap(figuresOf).reduce((n, each) => Math.max(n, reach(each)), 0) || 1;
  const offset = Number(here().queues ?? 0);
  const rows = queues
    .slice(offset, offset + ROWS)
    .map((each) => drawQueue(each, figuresOf(each), most));
  fill(
    $("#queues .body"),
    queues.length ? h("ul.tree", {}, rows) : empty("There are no queues at this moment."),
    pager("queues", offset, ROWS, queues.length),
  );
}

const reach = ({ used, held, quota }) => Math.max(quantity(used) + quantity(held), quantity(quota));

function drawQueue(queue, figures, most) {
  const local = queue.kind === "LocalQueue";
  const [namespace, name] = local ? queue.name.split("/") : ["", queue.name];
  const counts = [
    queue.state !== "Open" && h("span.bad", { title: queue.message }, queue.state),
    queue.running > 0 && h("span", {}, `${queue.running} running`),
    queue.pending > 0 && h("span.waits", {}, `${queue.pending} waiting`),
  ];
  const colour = local || queue.kind === "Cohort" ? "--grey" : colourOf(queue.name);
  return h(
    `li.${local ? "local" : "queue"}`,
    { style: { "--depth": queue.depth, "--colour": `var(${colour})` } },
    h(
      "div.who",
      {},
      h(
        "a.name",
        { href: href(about({ kind: queue.kind, namespace, name })), title: queue.kind },
        queue.name,
      ),
      h(
        "small",
        { title: counted(queue.workloads, "workload") },
        h("span", {}, queue.kind),
        counts,
      ),
    ),
    h(
      "div.gauges",
      {},
      figures.map((each) => drawGauge(each, most, figures.length > 1)),
    ),
  );
}

function drawGauge({ flavor, used, held, quota, cap, borrowed }, most, flavored) {
  const bar = (kind, amount) => h(`i.${kind}`, { style: { width: percent(amount / most) } });
  const lent = Math.min(quantity(borrowed), quantity(used));
  const notes = [
    `uses ${used}`,
    quota && `quota ${quota}`,
    lent > 0 && `borrowed ${borrowed}`,
    held !== "0" && `holds ${held} for those that wait`,
    cap && `at most ${cap}`,
  ]
    .filter(Boolean)
    .join(", ");
  return h(
    "div.gauge",
    { role: "img", title: notes, "aria-label": notes },
    h(
      "div.meter",
      {},
      bar("own", quantity(used) - lent),
      bar("borrowed", lent),
      bar("held", quantity(held)),
      quota && h("b.quota", { style: { left: percent(quantity(quota) / most) } }),
    ),
    h(
      "span.figure",
      {},
      used,
      h("span.muted", {}, quota && ` / ${quota}`, flavored && ` ${flavor}`),
    ),
  );
}

$("#resource").addEventListener("change", ({ target }) => go({ resource: target.value }));
