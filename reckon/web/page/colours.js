// Each queue's colour, which is the same in the tree and on the map, and at every moment.

const COLOURS = 8;
const known = new Map();

export const HIDDEN = "(hidden)";

/** Parents hold no workloads of their own, so they take no colour from those that do. */
export function learnQueues(queues) {
  const parents = new Set(queues.map((queue) => queue.parent));
  for (const { name } of queues) {
    if (!parents.has(name) && !known.has(name)) known.set(name, `--queue-${known.size % COLOURS}`);
  }
}

/** The name of a CSS variable. */
export const colourOf = (queue) => known.get(queue) ?? (queue ? "--grey" : "--accent");
