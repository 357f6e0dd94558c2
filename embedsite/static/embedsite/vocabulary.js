// The zoomable map of a model's vocabulary.

import { colour, Plane } from "./plane.js";

const plane = new Plane(document.querySelector(".map"), draw);
const { pen, view } = plane;
const form = document.querySelector("#find-token");
const KINDS = ["word", "subword", "special", "unknown"];
let points;

const chosen = () =>
  [...document.querySelectorAll("[data-token]:not([data-token=''])")].map((e) => +e.dataset.token);

function draw(width, height) {
  const { scale, left, top } = plane.projection;
  const place = (id) => [left + points.x[id] * scale, top + points.y[id] * scale];
  const size = Math.min(6, Math.sqrt((view.zoom * 60000) / points.x.length));
  const visible = [];
  // One dot to a cell, so that drawing costs no more for a large vocabulary.
  const cell = Math.max(1, size / 2);
  const across = Math.ceil(width / cell) + 1;
  const filled = new Uint8Array(across * Math.ceil(height / cell + 1));
  const dots = KINDS.map(() => []);
  for (let id = 0; id < points.x.length; id++) {
    const [x, y] = place(id);
    if (x < 0 || y < 0 || x > width || y > height) continue;
    const spot = Math.floor(y / cell) * across + Math.floor(x / cell);
    if (filled[spot]) continue;
    filled[spot] = 1;
    visible.push(id);
    dots[points.kind[id]].push(x, y);
  }
  dots.forEach((list, kind) => {
    pen.fillStyle = colour(`.facts .token.${KINDS[kind]}`, "borderBottomColor");
    for (let n = 0; n < list.length; n += 2) pen.fillRect(list[n] - size / 2, list[n + 1] - size / 2, size, size);
  });
  label(place, visible);
}

// The chosen tokens first, then the commonest (those with low ids) wherever there is room.
function label(place, visible) {
  const taken = [];
  const marked = chosen();
  const [ink, paper] = [colour("body", "color"), colour(".map", "backgroundColor")];
  const step = Math.ceil(visible.length / 1500);
  const margin = visible.length > 1500 ? 22 : 3;
  pen.lineJoin = "round";
  [...marked, ...visible.filter((_, n) => n % step === 0)].forEach((id, n) => {
    const [x, y] = place(id);
    const isMarked = n < marked.length;
    pen.font = `${isMarked ? "bold 14px" : "12px"} system-ui, sans-serif`;
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [ink, ink, 2];
    if (isMarked) pen.strokeRect(x - 4, y - 4, 8, 8);
    const right = x + 7 + pen.measureText(points.text[id]).width;
    const gap = isMarked ? 0 : margin;
    if (taken.some((t) => x < t.right + gap && t.x < right + gap && Math.abs(t.y - y) < 13 + gap)) return;
    taken.push({ x, y, right });
    [pen.strokeStyle, pen.lineWidth] = [paper, 4];
    pen.strokeText(points.text[id], x + 7, y + 4);
    pen.fillText(points.text[id], x + 7, y + 4);
  });
}

function centreOnChosen() {
  const [id] = chosen();
  if (id !== undefined) Object.assign(view, { x: points.x[id], y: points.y[id], zoom: Math.max(view.zoom, 30) });
  plane.redraw();
}

async function choose(token) {
  form.token.value = token;
  const address = `?${new URLSearchParams(new FormData(form))}`;
  const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
  const [shown, fresh] = [document, page].map((each) => each.querySelector("#nearest"));
  if (!fresh) return form.submit();
  shown.replaceChildren(...fresh.childNodes);
  shown.dataset.token = fresh.dataset.token;
  history.replaceState(null, "", address);
  if (points) centreOnChosen();
}

plane.onpick = (event) => {
  const token = points.text[plane.pointAt(event)];
  if (token) choose(token);
};
form.onsubmit = (event) => {
  event.preventDefault();
  choose(form.token.value);
};
document.querySelector("#nearest").onclick = (event) => {
  if (!event.target.matches("a")) return;
  event.preventDefault();
  choose(event.target.textContent);
};

points = await plane.load();
if (points) centreOnChosen();
