// The side panel: why an object is as it is, and its history.

import { ask, askAll } from "./api.js";
import { HIDDEN } from "./colours.js";
import { $, empty, fill, h } from "./dom.js";
import { here, href, several } from "./place.js";
import { linkTo, prose } from "./prose.js";
import { pager, section } from "./section.js";
import { stamp } from "./words.js";

const ENTRIES = 200;
const NO_OBJECT = { object: null, ns: null, in: null, tab: null, entries: null };
const panel = $("#panel");
const body = $("#panel .body");
let subject = null;
let log = null;

const TABS = {
  why: { load: (asked, signal) => ask("why", asked, signal), draw: drawWhy },
  contents: { load: loadNode, draw: drawNode },
  history: { load: (asked, signal) => ask("history", asked, signal), draw: drawHistory },
};
const tabsOf = (kind) =>
  ({ node: ["contents", "history"], device: ["history"] })[kind] ?? ["why", "history"];

const update = section(
  panel,
  ({ tab, ...asked }, signal) => TABS[tab].load(asked, signal),
  (answer, wanted) => fill(body, TABS[wanted.tab].draw(answer, wanted)),
);

/** Before the rest is drawn, which must know how much room is left. */
export const makeRoom = () => (panel.hidden = !here().object);

export function showPanel(latest) {
  const { round } = (log = latest);
  const { object, ns: namespace, in: cluster, tab: chosen, entries } = here();
  if (!object) return (subject = null);
  const [kind, ...rest] = object.split("/");
  const [name, tabs] = [rest.join("/"), tabsOf(kind)];
  const tab = tabs.includes(chosen) ? chosen : tabs[0];
  if (subject?.kind !== kind || subject.name !== name) {
    fill(body);
    // On a slow log this comes late, and the user may be typing by then.
    if (!document.activeElement?.matches("input")) panel.focus({ preventScroll: true });
  }
  subject = { kind, name };
  fill(
    $("#panel .head"),
    h("div", {}, h("span.kind", {}, kind, namespace && ` in ${namespace}`), h("h2", {}, name)),
    h(
      "a.close",
      { href: href(NO_OBJECT), "aria-label": "Close" },
      "×",
    ),
  );
  fill(
    $("#panel nav"),
    tabs.map((each) =>
      h(
        "a",
        { href: href({ tab: each, entries: null }), "aria-current": each === tab && "true" },
        each,
      ),
    ),
  );
  if (tab !== "history") return update({ tab, object, namespace, cluster, at: round });
  return update(
    { tab, object, namespace, cluster, at: round, offset: entries, limit: ENTRIES },
    log.last.round,
  );
}

function drawWhy(answer) {
  const [, ...lines] = answer.sentences;
  const { namespace } = answer;
  const cluster = answer.federated?.member || answer.cluster;
  const pods = answer.pods.map(({ name }) => ({ kind: "pod", namespace, name, cluster }));
  const nodes = answer.pods
    .filter(({ node }) => node)
    .map(({ node }) => ({ kind: "node", name: node, cluster }));
  const names = [...answer.related, ...pods, ...nodes].filter(
    ({ kind, name }) => name !== HIDDEN && (kind !== answer.kind || name !== answer.name),
  );
  const within = here().in ? ` --cluster ${word(here().in)}` : "";
  const scope = (namespace ? ` -n ${word(namespace)}` : "") + within;
  return [
    lines.map((line) => h(styleOf(line), {}, prose(line.trim(), names, answer.namespace))),
    h(
      "code.command",
      {},
      `reckon why ${word(`${answer.kind}/${answer.name}`)}${scope} --at ${answer.round}`,
    ),
  ];
}

function styleOf(line) {
  if (line.startsWith("It was evicted")) return "p.cause";
  if (line.startsWith("The smallest change")) return "p.remedy";
  return line.startsWith(" ") ? "p.detail" : "p";
}

/** People paste the command into a shell. */
const word = (text) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function drawHistory({ items, total, from, to }, { offset }) {
  const onwards = (at, text) => h("p", {}, h("a", { href: href({ at, entries: null }) }, text));
  const rounds = [...Map.groupBy(items, (entry) => entry.round).values()];
  return [
    from.round > log.first.round && onwards(from.round, `Before ${stamp(from.time)}`),
    total ? h("ol.story", {}, rounds.map(drawRound)) : empty("The log says nothing of it."),
    pager("entries", Number(offset ?? 0), ENTRIES, total),
    to.round < log.last.round && onwards(to.round, `After ${stamp(to.time)}`),
  ];
}

/** The same befalls all of a gang's pods in one round, so only the first few are in view. */
function drawRound(entries) {
  const [{ round, time }] = entries;
  const firsts = [...Map.groupBy(entries, (entry) => entry.type).values()].map(([first]) => first);
  const rest = entries.filter((entry) => !firsts.includes(entry));
  return h(
    round > log.round ? "li.ahead" : "li",
    { "data-types": firsts.map((entry) => entry.type).join(" ") },
    h("a.when", { href: href({ at: round }) }, `${stamp(time)} · round ${round}`),
    firsts.map(drawEntry),
    rest.length > 0 &&
      h("details", {}, h("summary", {}, `${rest.length} more`), rest.map(drawEntry)),
  );
}

function drawEntry({ round, cluster, object, text, links }) {
  const named = [object, ...links.map((link) => link.object)].filter(
    (each) => each && each.name !== HIDDEN,
  );
  const causes = links.filter((link) => !link.object).map((link) => ` Cause: round ${link.round}.`);
  const where = several() && cluster && h("small", {}, `${cluster} `);
  return h("p", {}, where, prose(text + causes.join(""), named, object.namespace, round));
}

async function loadNode({ object, cluster, at }, signal) {
  const name = object.slice("node/".length);
  const list = (kind, field) =>
    askAll(`objects/${kind}`, { at, cluster, where: `${field}=${name}` }, signal);
  const [[node], pods, devices] = await Promise.all([
    list("nodes", "name"),
    list("pods", "node"),
    list("devices", "node"),
  ]);
  return { node, pods, devices };
}

function drawNode({ node, pods, devices }) {
  if (!node) return empty("There is no such node at this moment.");
  const table = (title, rows) =>
    rows.length > 0 && [
      h("h3", {}, title),
      h(
        "table",
        {},
        rows.map((row) =>
          h(
            "tr",
            {},
            row.map((cell) => h("td", {}, cell)),
          ),
        ),
      ),
    ];
  const claim = (text) => {
    const [namespace, name] = text.split("/");
    return h(
      "div.claim",
      { title: text },
      name ? linkTo({ kind: "resourceclaim", namespace, name }, text) : text,
    );
  };
  const ended = ({ status }) => status === "Succeeded" || status === "Failed";
  const pod = (each) => [
    linkTo({ ...each, kind: "pod" }, `${each.namespace}/${each.name}`),
    each.status,
  ];
  const device = ({ driver, pool, name, cluster }) =>
    linkTo({ kind: "device", cluster, name: `${driver}/${pool}/${name}` }, name);
  return [
    node.cordoned && h("p.bad", {}, "It is cordoned."),
    table("Pods", pods.filter((each) => !ended(each)).map(pod)),
    table(
      "Devices",
      devices.map((each) => [
        device(each),
        each.claims.length ? each.claims.map(claim) : each.reason || each.state,
      ]),
    ),
    table(
      "Requested",
      Object.entries(node.allocatable).map(([name, all]) => [
        name,
        `${node.requested[name] ?? 0} of ${all}`,
      ]),
    ),
    table(
      "Taints",
      node.taints.map(({ key, value, effect }) => [value ? `${key}=${value}` : key, effect]),
    ),
    table("Labels", Object.entries(node.labels)),
    table("Pods that have ended", pods.filter(ended).map(pod)),
  ];
}
