// The zoomable map of a model's vocabulary.

const frame = document.querySelector(".map");
const canvas = frame.querySelector("canvas");
const pen = canvas.getContext("2d");
const form = document.querySelector("#find-token");
const GRID = 65535;
const KINDS = ["word", "subword", "special", "unknown"];
const view = { x: GRID / 2, y: GRID / 2, zoom: 1 };
let points, scheduled;

const colour = (selector, property) => getComputedStyle(document.querySelector(selector))[property];
const scale = () => (Math.min(canvas.clientWidth, canvas.clientHeight) * 0.94 * view.zoom) / GRID;
const chosen = () =>
  [...document.querySelectorAll("[data-token]:not([data-token=''])")].map((e) => +e.dataset.token);

function projection() {
  const factor = scale();
  const left = canvas.clientWidth / 2 - view.x * factor;
  const top = canvas.clientHeight / 2 - view.y * factor;
  return (id) => [left + points.x[id] * factor, top + points.y[id] * factor];
}

function draw() {
  scheduled = false;
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  const place = projection();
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

function redraw() {
  if (points && !scheduled) scheduled = requestAnimationFrame(draw);
}

function move(right, down) {
  view.x = Math.max(0, Math.min(GRID, view.x + right / scale()));
  view.y = Math.max(0, Math.min(GRID, view.y + down / scale()));
  redraw();
}

// Keeps still the point that is so many pixels from the centre.
function zoom(factor, right = 0, down = 0) {
  const before = scale();
  view.zoom = Math.max(1, Math.min(600, view.zoom * factor));
  const growth = scale() / before - 1;
  move(right * growth, down * growth);
}

function centreOnChosen() {
  const [id] = chosen();
  if (id !== undefined) Object.assign(view, { x: points.x[id], y: points.y[id], zoom: Math.max(view.zoom, 30) });
  redraw();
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

function tokenAt(x, y) {
  const place = projection();
  let [nearest, least] = [undefined, 24];
  for (let id = 0; id < points.x.length; id++) {
    const [across, down] = place(id);
    const distance = Math.hypot(across - x, down - y);
    if (distance < least) [nearest, least] = [id, distance];
  }
  return points.text[nearest];
}

let last, dragged;
canvas.onpointerdown = (event) => {
  [last, dragged] = [event, 0];
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (last?.pointerId !== event.pointerId) return;
  const [right, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
  [last, dragged] = [event, dragged + Math.hypot(right, down)];
  move(right, down);
};
canvas.onpointerup = ({ offsetX, offsetY }) => {
  last = null;
  const token = points && dragged < 5 && tokenAt(offsetX, offsetY);
  if (token) choose(token);
};
canvas.onwheel = (event) => {
  event.preventDefault();
  const fromCentre = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
  zoom(Math.exp(-event.deltaY / 300), ...fromCentre);
};
canvas.onkeydown = (event) => {
  const moves = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
  if (factor) zoom(factor);
  else if (moves[event.key]) move(...moves[event.key]);
  else return;
  event.preventDefault();
};
for (const button of frame.querySelectorAll("[data-zoom]")) button.onclick = () => zoom(+button.dataset.zoom);
form.onsubmit = (event) => {
  event.preventDefault();
  choose(form.token.value);
};
document.querySelector("#nearest").onclick = (event) => {
  if (!event.target.matches("a")) return;
  event.preventDefault();
  choose(event.target.textContent);
};
new ResizeObserver(redraw).observe(canvas);

const waiting = frame.querySelector(".waiting");
try {
  points = await (await fetch(frame.dataset.points)).json();
  waiting.remove();
  centreOnChosen();
} catch {
  waiting.textContent = "The map could not be loaded. Reload the page to try again.";
}
