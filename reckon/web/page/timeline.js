// A lane for each workload: when it waited, ran and was evicted.

import { ask } from "./api.js";
import { drawTick } from "./clock.js";
import { $, empty, fill, h, percent } from "./dom.js";
import { about, go, here, href, several } from "./place.js";
import { pager, section } from "./section.js";
import { duration, iso, stamp, ticks } from "./words.js";

const LANES = 25;
let cursorMs = 0;

const update = section($("#timeline"), (wanted, signal) => ask("timeline", wanted, signal), draw);

export function showTimeline({ round, first, last }, timeMs) {
  const { lanes, filter, evicted, span, cluster } = here();
  cursorMs = timeMs;
  if (document.activeElement !== $("#lanes-filter")) $("#lanes-filter").value = filter ?? "";
  $("#lanes-evicted").checked = Boolean(evicted);
  $("#lanes-span").value = span ?? "";
  // In quarters, so that the stretch stays put while the moment moves within it.
  const quarter = Number($("#lanes-span").value) * 15e3;
  const middle = quarter && Math.round(timeMs / quarter) * quarter;
  const from = Math.max(Date.parse(first.time), middle - 2 * quarter);
  const stretch = quarter ? { from: iso(from), to: iso(middle + 2 * quarter) } : {};
  const where = evicted && "evicted=true";
  return update(
    { at: round, ...stretch, q: filter, where, cluster, offset: lanes, limit: LANES },
    last.round,
  );
}

function draw(page, wanted) {
  const body = $("#timeline .body");
  if (!page.total) {
    const filtered = wanted.q || wanted.where || wanted.cluster;
    return fill(body, empty(filtered ? "No workload matches." : "No workload waits or runs here."));
  }
  const from = Math.max(Date.parse(page.from.time), Date.parse(wanted.from) || 0);
  const last = Math.max(Date.parse(page.to.time), cursorMs, from + 1);
  const to = last + (last - from) / 50; // Room for what has only just begun.
  const scale = { from, last, place: (ms) => (ms - from) / (to - from) };
  const axis = ticks(from, to, (body.clientWidth - 200) / 90);
  const rows = page.items.map((lane, index) => [
    groupOf(lane) !== groupOf(page.items[index - 1]) && h("div.group", {}, groupOf(lane)),
    drawLane(lane, scale),
  ]);
  const guides = axis.map(({ part }) => h("i", { style: { left: percent(part) } }));
  const cursor = h("b", { style: { left: percent(scale.place(cursorMs)) } });
  fill(
    body,
    h(
      "div.lanes",
      {},
      h("div.guides", {}, guides, cursor),
      h("div.ticks", {}, axis.map(drawTick)),
      rows,
    ),
    pager("lanes", Number(wanted.offset ?? 0), LANES, page.total),
  );
}

const groupOf = (lane) =>
  lane && `${several() ? `${lane.cluster} · ` : ""}${lane.queue || "No queue"}`;

function drawLane(lane, scale) {
  const { object, ns } = here();
  const chosen = [lane.name, lane.title].includes(object?.split("/")[1]) && ns === lane.namespace;
  const lasting = lane.spans.filter((span) => span.from !== span.to || lane.spans.length === 1);
  // At a moment before it came, there would be nothing to say of it.
  const early = Date.parse(lane.spans[0].from) > cursorMs;
  const target = early ? about(lane, lane.spans[0].round) : about(lane);
  return h(
    "div.lane",
    { "aria-current": chosen && "true" },
    h(
      "a.name",
      { href: href(target), title: `${lane.namespace}/${lane.name}` },
      lane.title,
      lane.namespace !== lane.queue && h("small", {}, lane.namespace),
    ),
    h(
      "div.track",
      {},
      lasting.map((span) => drawSpan(lane, span, scale)),
      lane.evictions.map((eviction) => drawEviction(lane, eviction, scale)),
    ),
  );
}

function drawSpan(lane, span, { from, last, place }) {
  const start = Math.max(from, Date.parse(span.from));
  const end = span.to ? Date.parse(span.to) : last;
  const title = `${lane.title}: ${span.state} from ${stamp(span.from)}, for ${duration(end - start)}`;
  const style = {
    left: percent(place(start)),
    width: percent((span.to ? place(end) : 1) - place(start)),
  };
  const within = start < cursorMs && cursorMs < end;
  const target = within ? about(lane) : about(lane, span.round);
  return h(`a.span.${span.state}`, { href: href(target), title, "aria-label": title, style });
}

function drawEviction(lane, { round, time, ground, by }, { place }) {
  const title = `${lane.title}: evicted at ${stamp(time)}${by && ` by ${by}`} (${ground})`;
  const style = { left: percent(place(Date.parse(time))) };
  return h("a.eviction", { href: href(about(lane, round)), title, "aria-label": title, style });
}

$("#lanes-filter").addEventListener("input", ({ target }) =>
  go({ filter: target.value, lanes: null }, { replace: true }),
);
$("#lanes-evicted").addEventListener("change", ({ target }) =>
  go({ evicted: target.checked ? 1 : null, lanes: null }),
);
$("#lanes-span").addEventListener("change", ({ target }) =>
  go({ span: target.value, lanes: null }),
);
