// The side panel: why an object is as it is, and its history.

import { ask, askAll } from "./api.js";
import { HIDDEN } from "./colours.js";
import { $, empty, fill, h } from "./dom.js";
import { here, href } from "./place.js";
import { linkTo, prose } from "./prose.js";
import { pager, section } from "./section.js";
import { stamp } from "./words.js";

const ENTRIES = 50;
const panel = $("#panel");
const body = $("#panel .body");
let subject = null;
let onShow = 0;

const TABS = {
  why: { load: (asked, signal) => ask("why", asked, signal), draw: drawWhy },
  contents: { load: loadNode, draw: drawNode },
  history: { load: (asked, signal) => ask("history", asked, signal), draw: drawHistory },
};
const tabsOf = (kind) => ({ node: ["contents", "history"], device: ["history"] })[kind] ?? ["why", "history"];

const update = section(
  panel,
  ({ tab, ...asked }, signal) => TABS[tab].load(asked, signal),
  (answer, wanted) => fill(body, TABS[wanted.tab].draw(answer, wanted)),
);

/** Before the rest is drawn, which must know how much room is left. */
export const makeRoom = () => (panel.hidden = !here().object);

export function showPanel(round, lastRound) {
  const { object, ns: namespace, tab: chosen, entries } = here();
  if (!object) return (subject = null);
  const [kind, ...rest] = object.split("/");
  const [name, tabs] = [rest.join("/"), tabsOf(kind)];
  const tab = tabs.includes(chosen) ? chosen : tabs[0];
  if (subject?.kind !== kind || subject.name !== name) {
    fill(body);
    panel.focus({ preventScroll: true });
  }
  [subject, onShow] = [{ kind, namespace, name }, round];
  fill(
    $("#panel .head"),
    h("div", {}, h("span.kind", {}, kind, namespace && ` in ${namespace}`), h("h2", {}, name)),
    h("a.close", { href: href({ object: null, ns: null, tab: null, entries: null }), "aria-label": "Close" }, "×"),
  );
  fill($("#panel nav"), tabs.map((each) =>
    h("a", { href: href({ tab: each, entries: null }), "aria-current": each === tab && "true" }, each)));
  if (tab !== "history") return update({ tab, object, namespace, at: round });
  return update({ tab, object, namespace, offset: entries, limit: ENTRIES }, lastRound);
}

function drawWhy(answer) {
  const [, ...lines] = answer.sentences;
  const pods = answer.pods.map(({ name }) => ({ kind: "pod", namespace: answer.namespace, name }));
  const nodes = answer.pods.filter(({ node }) => node).map(({ node }) => ({ kind: "node", name: node }));
  const names = [...(answer.related ?? []), ...pods, ...nodes].filter(
    ({ kind, name }) => name !== HIDDEN && (kind !== answer.kind || name !== answer.name));
  const scope = answer.namespace ? ` -n ${word(answer.namespace)}` : "";
  return [
    lines.map((line) => h(line.startsWith(" ") ? "p.detail" : "p", {}, prose(line.trim(), names, answer.namespace))),
    h("code.command", {}, `reckon why ${word(`${answer.kind}/${answer.name}`)}${scope} --at ${answer.round}`),
  ];
}

/** People paste the command into a shell. */
const word = (text) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function drawHistory({ items, total }, { offset }) {
  if (!total) return empty("The log says nothing of it.");
  const entry = ({ round, time, type, text, links }) => {
    const others = links.filter((link) => link.object?.name !== HIDDEN);
    return h(
      round > onShow ? "li.ahead" : "li",
      { "data-type": type },
      h("a.when", { href: href({ at: round }) }, `${stamp(time)} · round ${round}`),
      h("p", {}, text),
      h("p.causes", {}, others.map(({ round: at, object }) =>
        object ? linkTo(object, `${object.kind} ${object.name}`, at) : h("a", { href: href({ at }) }, `round ${at}`))),
    );
  };
  return [h("ol.story", {}, items.map(entry)), pager("entries", Number(offset ?? 0), ENTRIES, total)];
}

async function loadNode({ object, at }, signal) {
  const name = object.slice("node/".length);
  const list = (kind, field) => askAll(`objects/${kind}`, { at, where: `${field}=${name}` }, signal);
  const [[node], pods, devices] = await Promise.all([list("nodes", "name"), list("pods", "node"), list("devices", "node")]);
  return { node, pods, devices };
}

function drawNode({ node, pods, devices }) {
  if (!node) return empty("There is no such node at this moment.");
  const table = (title, rows) =>
    rows.length > 0 && [h("h3", {}, title), h("table", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))))];
  const claim = (text) => {
    const [namespace, name] = text.split("/");
    return h("div", {}, name ? linkTo({ kind: "resourceclaim", namespace, name }, text) : text);
  };
  const device = ({ driver, pool, name }) => linkTo({ kind: "device", name: `${driver}/${pool}/${name}` }, name);
  return [
    node.cordoned && h("p.bad", {}, "It is cordoned."),
    table("Pods", pods.map((pod) => [linkTo({ ...pod, kind: "pod" }, `${pod.namespace}/${pod.name}`), pod.status])),
    table("Devices", devices.map((each) => [device(each), each.claims.length ? each.claims.map(claim) : each.reason || each.state])),
    table("Requested", Object.entries(node.allocatable).map(([name, all]) => [name, `${node.requested[name] ?? 0} of ${all}`])),
    table("Taints", node.taints.map(({ key, value, effect }) => [value ? `${key}=${value}` : key, effect])),
    table("Labels", Object.entries(node.labels)),
  ];
}
