// Where the reader is: the moment, the object and the filters. It lives in the URL's fragment, so
// every view is a link, and the browser's back and forward buttons need no help.

const listeners = [];
let pinned = null;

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

export const about = ({ kind, namespace, name }, at = here().at ?? pinned, tab = null) => ({
  at,
  object: `${kind.toLowerCase()}/${name}`,
  ns: namespace,
  tab,
  entries: null,
});
