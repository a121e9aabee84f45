// Sentences in which each object and each round is a link.

import { h } from "./dom.js";
import { about, href } from "./place.js";

const WORD = /(round \d+|[\w./:@-]*\w)/;

export const linkTo = (object, text, at = undefined) =>
  h("a", { href: href(about(object, at)) }, text);

/** A bare name is of the sentence's own `namespace`, or of none. Links lead to round `at`. */
export function prose(text, objects, namespace, at = undefined) {
  const known = new Map();
  for (const each of objects) {
    if (each.namespace) known.set(`${each.namespace}/${each.name}`, each);
    if (each.namespace && each.namespace !== namespace) continue;
    known.set(each.name, each).set(`${each.kind} ${each.name}`, each);
  }
  return text.split(WORD).map((part, index, parts) => {
    if (/^round \d+$/.test(part)) return h("a", { href: href({ at: part.slice(6) }) }, part);
    if (/^\d{4}-\d\d-\d\dT/.test(part)) return h("time", {}, part);
    // A LocalQueue often has its ClusterQueue's name, and only the word before tells them apart.
    const object = known.get(`${parts[index - 2]?.toLowerCase()} ${part}`) ?? known.get(part);
    return object ? linkTo(object, part, at) : part;
  });
}
