// The time slider over the whole log, and the other ways to move between moments.

import { $, fill, h, percent } from "./dom.js";
import { go, here, href } from "./place.js";
import { counted, iso, number, stamp, ticks } from "./words.js";

const DRAG_MS = 120;
const slider = $("#slider");
let log = null;
let dragging = false;
let dragTimer = null;

/** The time that the reader chose, which may be later than the round on show. */
export function timeOf({ time }) {
  const { at } = here();
  return at && !/^\d+$/.test(at)
    ? Date.parse(at.toUpperCase()) || Date.parse(time)
    : Date.parse(time);
}

export function drawClock(latest) {
  log = latest;
  const [from, to] = [log.first, log.last].map((point) => Date.parse(point.time));
  const time = timeOf(log);
  slider.max = to - from;
  if (!dragging) slider.value = time - from;
  slider.setAttribute("aria-valuetext", `${stamp(log.time)}, round ${log.round}`);
  if (document.activeElement !== $("#moment"))
    $("#moment").value = log.last.round ? stamp(iso(time)) : "";
  const reading = log.complete ? "" : " · reading…";
  $("#round").textContent = `round ${number(log.round)} of ${number(log.last.round)}${reading}`;
  $("#live").setAttribute("aria-pressed", !here().at);
  const most = Math.max(1, ...log.marks.map((mark) => mark.starts));
  fill(
    $("#marks"),
    log.marks.map((mark) => drawMark(mark, most)),
  );
  fill($("#ticks"), ticks(from, to, slider.clientWidth / 90).map(drawTick));
}

export const drawTick = ({ label, part }) => h("span", { style: { left: percent(part) } }, label);

function drawMark({ part, round, starts, evictions }, most) {
  const left = percent((part + 0.5) / log.parts);
  const title = `${counted(evictions, "eviction")}, from round ${round}`;
  return [
    h("i", { style: { left, height: percent(0.15 + 0.85 * Math.sqrt(starts / most)) } }),
    evictions > 0 &&
      h("a.eviction", { href: href({ at: round }), title, tabindex: -1, style: { left } }),
  ];
}

export function step(rounds) {
  if (!log) return;
  // Keys repeat faster than answers come, so count from the URL where it has a round.
  const from = /^\d+$/.test(here().at) ? Number(here().at) : log.round;
  go({ at: Math.min(log.last.round, Math.max(log.first.round, from + rounds)) });
}

export function stepToEviction(direction) {
  const rounds = (log?.marks ?? []).filter((mark) => mark.evictions).map((mark) => mark.round);
  const ahead = rounds.filter((round) => Math.sign(round - log.round) === direction);
  if (ahead.length) go({ at: ahead.at(direction > 0 ? 0 : -1) });
}

/** One drag is one step of the browser's history. */
function drag() {
  const at = iso(Date.parse(log.first.time) + Number(slider.value));
  $("#moment").value = stamp(at);
  if (!dragging) history.pushState(null, "", href({}));
  dragging = true;
  dragTimer ??= setTimeout(follow, DRAG_MS);
}

function follow() {
  clearTimeout(dragTimer);
  dragTimer = null;
  const [from, offset] = [Date.parse(log.first.time), Number(slider.value)];
  const coarse = slider.max > 600e3 && offset < slider.max; // Milliseconds only clutter a link.
  go({ at: iso(from + (coarse ? offset - (offset % 1000) : offset)) }, { replace: true });
}

slider.addEventListener("input", () => log && drag());
slider.addEventListener("change", () => {
  if (dragging) follow();
  dragging = false;
});
slider.addEventListener("keydown", (event) => {
  const rounds = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
  if (!rounds || event.altKey || event.metaKey) return;
  event.preventDefault();
  step(rounds);
});
$("#earlier").addEventListener("click", () => step(-1));
$("#later").addEventListener("click", () => step(1));
$("#live").addEventListener("click", () => go({ at: here().at ? null : log?.round }));
$("#goto").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = $("#moment").value.trim().replace(" ", "T");
  $("#moment").blur();
  go({ at: /T[\d:.]+$/.test(typed) ? `${typed}Z` : typed });
});
