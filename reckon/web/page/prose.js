// Sentences in which each object and each round is a link.

import { h } from "./dom.js";
import { about, href } from "./place.js";

const WORD = /(round \d+|[\w./:@-]*\w)/;

export const linkTo = (object, text, at = undefined) => h("a", { href: href(about(object, at)) }, text);

/** A bare name is of the sentence's own `namespace`, or of none. */
export function prose(text, objects, namespace) {
  const known = new Map();
  for (const each of objects) {
    if (each.namespace) known.set(`${each.namespace}/${each.name}`, each);
    if (!each.namespace || each.namespace === namespace) known.set(each.name, each);
  }
  return text.split(WORD).map((part) => {
    if (/^round \d+$/.test(part)) return h("a", { href: href({ at: part.slice(6) }) }, part);
    if (/^\d{4}-\d\d-\d\dT/.test(part)) return h("time", {}, part);
    return known.has(part) ? linkTo(known.get(part), part) : part;
  });
}
