// Where the reader is: the moment, the object and the filters. It lives in the URL's fragment, so
// every view is a link, and the browser's back and forward buttons need no help.

const listeners = [];
let pinned = null;
let many = false;

// Two clusters may each have one of these by the same name. A hub's job is one in all.
const LOCAL = ["node", "device", "pod", "podgroup", "resourceclaim"];

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function href(changes) {
  const kept = Object.entries({ ...here(), ...changes }).filter(([, v]) => v != null && v !== "");
  return `#${new URLSearchParams(kept)}`.replaceAll("%2F", "/").replaceAll("%3A", ":");
}

export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href(changes));
  listeners.forEach((listener) => listener());
}

export function onMove(listener) {
  listeners.push(listener);
  addEventListener("hashchange", listener);
}

/** The round on show. A link to an object names it, so that it means the same tomorrow. */
export const pin = (round) => (pinned = round);

/** Whether the log has more than one cluster. */
export const several = () => many;
export const setSeveral = (value) => (many = value);

export const about = (
  { kind, namespace, name, cluster },
  at = here().at ?? pinned,
  tab = null,
) => ({
  at,
  object: `${kind.toLowerCase()}/${name}`,
  ns: namespace,
  in: many && LOCAL.includes(kind.toLowerCase()) ? cluster : null,
  tab,
  entries: null,
});
