// What a node's card and its tile in the mosaic have in common.

import { colourOf } from "./colours.js";
import { counted } from "./words.js";

const MOST_CELLS = 32;

export const sum = (numbers) => [...numbers].reduce((total, n) => total + n, 0);

/** A colour for each device, or for an even sample of very many. */
export function cellsOf({ used, free, unavailable }) {
  const runs = Object.entries(used).map(([queue, count]) => [colourOf(queue), count]);
  runs.push(["--bad", unavailable], ["--free", free]);
  const scale = Math.min(1, MOST_CELLS / sum(runs.map(([, count]) => count)));
  return runs.flatMap(([colour, count]) => Array(Math.ceil(count * scale)).fill(colour));
}

export function describe({ name, cordoned, pods, cpu, memory, used, free, unavailable }) {
  const parts = [
    cordoned && "cordoned",
    counted(pods, "pod"),
    `cpu ${cpu}%`,
    `memory ${memory}%`,
    ...Object.entries(used).map(
      ([queue, n]) => `${counted(n, "device")} for ${queue || "no queue"}`,
    ),
    free > 0 && `${free} free`,
    unavailable > 0 && `${unavailable} unavailable`,
  ];
  return `${name}: ${parts.filter(Boolean).join(", ")}`;
}
