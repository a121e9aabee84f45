// The page: find the round that the URL names, then have every part show that round.

import { showAdvice } from "./advice.js";
import { ask, token } from "./api.js";
import { drawClock, step, stepToEviction, timeOf } from "./clock.js";
import { showClusters } from "./clusters.js";
import { $ } from "./dom.js";
import { showNodes } from "./nodes.js";
import { makeRoom, showPanel } from "./panel.js";
import { showPending } from "./pending.js";
import { go, here, onMove, pin } from "./place.js";
import { showQueues } from "./queues.js";
import "./search.js";
import { followTheme } from "./theme.js";
import { showTimeline } from "./timeline.js";
import { sentence, stamp } from "./words.js";

const POLL_MS = 2000;
let asking = null;
let timer = null;
let shown = null;

/** A poll that finds nothing new draws nothing. The next starts only once all is drawn. */
async function refresh({ poll = false } = {}) {
  clearTimeout(timer);
  asking?.abort();
  const { signal } = (asking = new AbortController());
  let again = true;
  try {
    const log = await ask("log", { at: here().at }, signal);
    const news = JSON.stringify(log) !== JSON.stringify(shown) || $("main .empty.bad");
    if (news || !poll) await show(log);
    again = !here().at || !log.complete;
  } catch (error) {
    if (signal.aborted) return;
    again = complain(error);
  }
  if (again && !signal.aborted) timer = setTimeout(pollWhenSeen, POLL_MS);
}

function pollWhenSeen() {
  if (document.hidden) timer = setTimeout(pollWhenSeen, POLL_MS);
  else refresh({ poll: true });
}

function show(log) {
  shown = log;
  $("#problem").hidden = $("#sign-in").hidden = true;
  document.body.classList.remove("locked", "stale");
  $("#sign-out").hidden = !token.get();
  $("#scope").textContent = log.namespaces ? `You see ${log.namespaces.join(", ")}` : "";
  document.title = [here().object, here().at && stamp(log.time), "Reckon"]
    .filter(Boolean)
    .join(" · ");
  pin(log.round);
  makeRoom();
  drawClock(log);
  const clusters = showClusters(log);
  const panel = showPanel(log);
  const queues = showQueues(log.round);
  return Promise.all([
    clusters,
    panel,
    showNodes(log.round, queues),
    showPending(log.round),
    showAdvice(log),
    showTimeline(log, timeOf(log)), // Last, for it may take longest, and answers come in turn.
  ]);
}

/** Returns whether trying again may help. */
function complain({ status, message }) {
  shown = null;
  if (status === 401 || (status === 403 && token.get())) {
    $("#refused").textContent = token.get() ? sentence(message) : "";
    token.clear();
    document.body.classList.add("locked");
    $("#problem").hidden = true;
    $("#sign-in").hidden = false;
    $("#token").focus();
    return false;
  }
  const passing = status !== 400;
  document.body.classList.add("stale");
  $("#problem").textContent = sentence(message) + (passing ? " Trying again…" : "");
  $("#problem").hidden = false;
  return passing;
}

const KEYS = {
  "/": () => $("#search").focus(),
  ",": () => step(-1),
  ".": () => step(1),
  "[": () => stepToEviction(-1),
  "]": () => stepToEviction(1),
  n: () => go({ at: null }),
  Escape: () => here().object && $("#panel .close").click(),
};

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=range], [type=checkbox]), select");
  if (typing || event.ctrlKey || event.metaKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
$("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set($("#token").value.replace(/[^!-~]/g, ""));
  location.reload(); // Nothing that the last token saw stays in the page.
});
$("#sign-out").addEventListener("click", () => {
  token.clear();
  location.reload();
});

const redraw = () => shown && show(shown);
addEventListener("resize", redraw);
followTheme(redraw);
onMove(() => refresh());
refresh();
