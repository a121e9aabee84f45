// Numbers, times and amounts, as people read them.

const SUFFIXES = { m: 1e-3, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };
const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
const STEPS = [1e3, 5e3, 15e3, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR].concat(
  [6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 30 * DAY, 365 * DAY],
);
const DATE = new Intl.DateTimeFormat("en-GB", {
  weekday: "short",
  day: "numeric",
  month: "short",
  timeZone: "UTC",
});

export const number = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const iso = (ms) => new Date(ms).toISOString().replace(".000Z", "Z");
export const stamp = (time) => iso(Date.parse(time)).slice(0, 19).replace("T", " ");

/** A Kubernetes quantity, as the API spells it. */
export function quantity(text) {
  const [, digits, suffix] = /^(\d+)(\D*)$/.exec(text ?? "") ?? [];
  return digits ? Number(digits) * (SUFFIXES[suffix] ?? 1) : 0;
}

export function duration(ms) {
  const [unit, name] = [
    [DAY, "d"],
    [HOUR, "h"],
    [MINUTE, "min"],
  ].find(([u]) => ms >= u) ?? [1e3, "s"];
  return `${Number((ms / unit).toFixed(1))} ${name}`;
}

/** At most `most` round times between two others, each with its label and its place from 0 to 1. */
export function ticks(from, to, most) {
  const step = STEPS.find((each) => (to - from) / each <= most) ?? STEPS.at(-1);
  const found = [];
  for (let ms = Math.ceil(from / step) * step; ms <= to && to > from; ms += step) {
    const label = ms % DAY ? iso(ms).slice(11, step < MINUTE ? 19 : 16) : DATE.format(ms);
    found.push({ label, part: (ms - from) / (to - from) });
  }
  return found;
}
