// Thousands of nodes on one canvas: a tile for each, with a cell for each of its devices.

import { h } from "./dom.js";
import { about, go, here } from "./place.js";
import { cellsOf, describe } from "./tiles.js";

const AREA = 620; // The height to aim for, in pixels.
const GAP = 2;
let current = 0; // The node under the pointer or the keyboard.

export function mosaic(nodes, parent) {
  const style = getComputedStyle(parent);
  const width = parent.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
  const side = Math.max(2, Math.min(9, Math.floor(Math.sqrt((width * AREA) / nodes.length / 13))));
  const [wide, high] = [4 * side + GAP, 2 * side + GAP];
  const columns = Math.max(1, Math.floor(width / wide));
  const grid = { side, wide, high, columns };
  const size = [columns * wide, Math.ceil(nodes.length / columns) * high];

  const canvas = h("canvas", {
    width: size[0] * devicePixelRatio,
    height: size[1] * devicePixelRatio,
    tabindex: 0,
    role: "application",
    "aria-label": "Map of the nodes. Arrow keys move, and Enter opens.",
    style: { width: `${size[0]}px`, height: `${size[1]}px` },
  });
  paint(canvas, nodes, grid, style);
  const ring = h("i.ring", {
    hidden: "",
    style: { width: `${wide - GAP}px`, height: `${high - GAP}px` },
  });
  const caption = h(
    "p.caption",
    { "aria-live": "polite" },
    "Point at a node, or filter by name to see cards.",
  );

  function point(index) {
    if (!nodes[index]) return false;
    const [x, y] = corner((current = index), grid);
    Object.assign(ring.style, { left: `${x}px`, top: `${y}px` });
    ring.hidden = false;
    caption.textContent = describe(nodes[index]);
    return true;
  }
  const under = ({ offsetX, offsetY }) =>
    Math.floor(offsetY / high) * columns + Math.floor(offsetX / wide);
  const open = () => go(about({ ...nodes[current], kind: "node" }));
  canvas.addEventListener("pointermove", (event) => point(under(event)));
  canvas.addEventListener("click", (event) => point(under(event)) && open());
  canvas.addEventListener("focus", () => point(current) || point(0));
  canvas.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (by) point(current + by);
    else if (event.key === "Enter") open();
    else return;
    event.preventDefault();
  });
  point(nodes.findIndex((node) => here().object === `node/${node.name}`));
  return [caption, h("div.mosaic", {}, canvas, ring)];
}

const corner = (index, { wide, high, columns }) => [
  (index % columns) * wide,
  Math.floor(index / columns) * high,
];

function paint(canvas, nodes, grid, style) {
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const inks = {};
  const box = (colour, ...place) => {
    pen.fillStyle = inks[colour] ??= resolved(colour, style);
    pen.fillRect(...place);
  };
  const [width, height, seam] = [4 * grid.side, 2 * grid.side, grid.side > 4 ? 0.5 : 0];
  nodes.forEach((node, index) => {
    const [x, y] = corner(index, grid);
    const cells = cellsOf(node);
    pen.globalAlpha = node.cordoned ? 0.3 : 1;
    if (!cells.length) {
      box("--free", x, y, width, height);
      box("--grey", x, y, (width * Math.min(100, Math.max(node.cpu, node.memory))) / 100, height);
    }
    const rows = Math.ceil(Math.sqrt(cells.length / 2));
    const across = Math.ceil(cells.length / rows);
    const [w, tall] = [width / across, height / rows];
    cells.forEach((colour, n) =>
      box(colour, x + (n % across) * w, y + Math.floor(n / across) * tall, w - seam, tall - seam),
    );
  });
}

/** A canvas knows neither variables nor light-dark(), so pick the side that is on show. */
function resolved(variable, style) {
  const [light, dark] = style.getPropertyValue(variable).match(/#[0-9a-f]+/gi);
  return style.colorScheme === "dark" ? dark : light;
}
