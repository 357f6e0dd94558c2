// The map of a workspace's feedback.

import { keysOf, showLegend } from "./legend.js";
import { colour, Plane } from "./plane.js";

const frame = document.querySelector(".map");
const plane = new Plane(frame, draw);
const { pen, canvas } = plane;
const [colouring, lasso, selected, legend, summary] = ["colouring", "lasso", "selected", "legend", "summary"].map((id) => document.getElementById(id));
const hover = frame.querySelector(".hover");
const searchAddress = selected.href;
const CORNERS = 60;
// `matches` are the dots of the search, and `lit` those of them that the legend has picked out too.
let points, matches, lit, pixels, labels, image, outline = [];

function recolour() {
  const by = colouring.value;
  const keys = keysOf(points, by);
  const keyOf = new Map(keys.flatMap((key) => key.values.map((value) => [value, key])));
  const paint = (picked) => {
    const isLit = (value, n) => (!matches || matches[n]) && (!picked || keyOf.get(value) === picked);
    lit = (matches || picked) && Uint8Array.from(points[by], isLit);
    pixels = Uint32Array.from(points[by], (value, n) => {
      const [red, green, blue] = keyOf.get(value).rgb;
      return red | (green << 8) | (blue << 16) | ((lit && !lit[n] ? 45 : 255) << 24);
    });
    labels = themeLabels();
    plane.redraw();
  };
  showLegend(legend, keys, searchAddress, paint);
  paint();
}

// Each theme is named at the median of its lit dots, the largest first.
function themeLabels() {
  const members = new Map();
  points.theme.forEach((id, n) => id && (!lit || lit[n]) && (members.get(id) ?? members.set(id, []).get(id)).push(n));
  const median = (rows, axis) => rows.map((n) => axis[n]).sort((a, b) => a - b)[rows.length >> 1];
  return [...members]
    .sort((a, b) => b[1].length - a[1].length)
    .map(([id, rows]) => ({ text: points.themes[id][0], x: median(rows, points.x), y: median(rows, points.y) }));
}

// Dots are written straight into the pixels, which stays smooth where drawing each would not.
function draw(width, height) {
  const { scale, left, top } = plane.projection;
  const [across, down, ratio] = [canvas.width, canvas.height, devicePixelRatio];
  if (image?.width !== across || image.height !== down) image = new ImageData(across, down);
  const buffer = new Uint32Array(image.data.buffer).fill(0);
  const usual = Math.max(1, Math.min(6, Math.sqrt((plane.view.zoom * 25000) / points.x.length)));
  for (const isLit of lit ? [0, 1] : [0]) {
    const size = Math.round((usual + 2 * isLit) * ratio);
    for (let n = 0; n < pixels.length; n++) {
      if (lit && lit[n] !== isLit) continue;
      const x = ((left + points.x[n] * scale) * ratio - size / 2) | 0;
      const y = ((top + points.y[n] * scale) * ratio - size / 2) | 0;
      if (x < 0 || y < 0 || x + size > across || y + size > down) continue;
      for (let row = 0; row < size; row++) {
        const cut = size > 3 && (row === 0 || row === size - 1) ? 1 : 0;
        for (let column = cut; column < size - cut; column++) buffer[(y + row) * across + x + column] = pixels[n];
      }
    }
  }
  pen.putImageData(image, 0, 0);
  const [ink, taken] = [colour("body", "color"), []];
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", lineJoin: "round", lineWidth: 4, fillStyle: ink });
  pen.strokeStyle = colour(".map", "backgroundColor");
  for (const label of labels) {
    const [x, y, half] = [left + label.x * scale, top + label.y * scale, pen.measureText(label.text).width / 2];
    if (x < half || x > width - half || taken.some((t) => Math.abs(t.x - x) < t.half + half + 20 && Math.abs(t.y - y) < 34)) continue;
    taken.push({ x, y, half });
    pen.strokeText(label.text, x, y);
    pen.fillText(label.text, x, y);
  }
  Object.assign(pen, { strokeStyle: ink, lineWidth: 2 });
  pen.beginPath();
  for (const [x, y] of outline) pen.lineTo(left + x * scale, top + y * scale);
  pen.closePath();
  pen.stroke();
}

let hovered, timer;
plane.onhover = (event) => {
  const n = plane.pointAt(event);
  if (n === hovered) return;
  [hovered, hover.hidden] = [n, true];
  clearTimeout(timer);
  if (n === undefined) return;
  timer = setTimeout(async () => {
    const response = await fetch(`points/${points.id[n]}/`).catch(() => null);
    if (!response?.ok) return;
    const { text } = await response.json();
    if (n !== hovered) return;
    [hover.textContent, hover.hidden] = [text, false];
    hover.classList.toggle("above", event.offsetY > canvas.clientHeight / 2);
  }, 60);
};
canvas.onpointerleave = () => ([hovered, hover.hidden] = [undefined, true]);
plane.onpick = (event) => {
  const n = plane.pointAt(event);
  if (n !== undefined) location.href = `${frame.dataset.records}${points.id[n]}/`;
};

const isSelecting = () => lasso.ariaPressed === "true";
lasso.onclick = () => {
  [lasso.ariaPressed, outline, selected.hidden] = [!isSelecting(), [], true];
  plane.redraw();
};
plane.ondrag = ({ offsetX, offsetY }) => {
  if (!isSelecting()) return false;
  const { scale, left, top } = plane.projection;
  outline.push([offsetX - left, offsetY - top].map((each) => Math.round(Math.max(0, Math.min(99999, each / scale)))));
  plane.redraw();
  return true;
};
plane.ondrop = () => {
  if (!isSelecting() || outline.length < 3) return;
  const step = Math.ceil(outline.length / CORNERS);
  outline = outline.filter((_, n) => n % step === 0);
  const edges = outline.map((corner, n) => [...corner, ...outline.at(n - 1)]);
  const isInside = (x, y) => edges.filter(([ax, ay, bx, by]) => ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay)).length % 2;
  const inside = points.x.filter((x, n) => (!matches || matches[n]) && isInside(x, points.y[n])).length;
  const count = Math.round((inside * points.total) / points.id.length).toLocaleString();
  selected.textContent = `Read ${points.total > points.id.length ? "about " : "these "}${count}`;
  [selected.href, selected.hidden, lasso.ariaPressed] = [`${searchAddress}area=${outline.flat().join("_")}`, false, false];
  plane.redraw();
};

points = await plane.load();
if (points) {
  const hits = new Set(points.hits);
  matches = points.hits && Uint8Array.from(points.id, (id) => hits.has(id));
  const sample = points.id.length < points.total ? `A sample of ${points.id.length.toLocaleString()} of ` : "";
  summary.textContent = `${sample}${points.total.toLocaleString()} records${matches ? `, ${hits.size.toLocaleString()} lit up` : ""}`;
  colouring.onchange = recolour;
  recolour();
}
