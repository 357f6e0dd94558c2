// A canvas over a square of points that can be dragged and zoomed, by pointer and by keyboard.

const GRID = 65535;

export class Plane {
  view = { x: GRID / 2, y: GRID / 2, zoom: 1 };

  // `draw` is called once the points have arrived, and again whenever the view changes.
  constructor(frame, draw) {
    const canvas = frame.querySelector("canvas");
    Object.assign(this, { frame, canvas, draw, pen: canvas.getContext("2d") });
    let last, dragged;
    canvas.onpointerdown = (event) => {
      [last, dragged] = [event, 0];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (last?.pointerId !== event.pointerId) return this.points && this.onhover?.(event);
      const [right, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
      [last, dragged] = [event, dragged + Math.hypot(right, down)];
      if (!this.ondrag?.(event)) this.move(right, down);
    };
    canvas.onpointerup = (event) => {
      last = null;
      if (this.points) (dragged < 5 ? this.onpick : this.ondrop)?.(event);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const fromCentre = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
      this.zoom(Math.exp(-event.deltaY / 300), ...fromCentre);
    };
    canvas.onkeydown = (event) => {
      const moves = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };
      const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
      if (factor) this.zoom(factor);
      else if (moves[event.key]) this.move(...moves[event.key]);
      else return;
      event.preventDefault();
    };
    for (const button of frame.querySelectorAll("[data-zoom]")) button.onclick = () => this.zoom(+button.dataset.zoom);
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  async load() {
    const waiting = this.frame.querySelector(".waiting");
    try {
      this.points = await (await fetch(this.frame.dataset.points)).json();
      waiting.remove();
    } catch {
      waiting.textContent = "The map could not be loaded. Reload the page to try again.";
    }
    return this.points;
  }

  // A point at x is drawn at left + x * scale.
  get projection() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const scale = (Math.min(width, height) * 0.94 * this.view.zoom) / GRID;
    return { scale, left: width / 2 - this.view.x * scale, top: height / 2 - this.view.y * scale };
  }

  pointAt({ offsetX, offsetY }) {
    const { scale, left, top } = this.projection;
    const { x, y } = this.points;
    let [nearest, least] = [undefined, 20 ** 2];
    for (let n = 0; n < x.length; n++) {
      const distance = (left + x[n] * scale - offsetX) ** 2 + (top + y[n] * scale - offsetY) ** 2;
      if (distance < least) [nearest, least] = [n, distance];
    }
    return nearest;
  }

  redraw() {
    if (!this.points || this.scheduled) return;
    this.scheduled = requestAnimationFrame(() => {
      this.scheduled = false;
      const { clientWidth: width, clientHeight: height } = this.canvas;
      [this.canvas.width, this.canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
      this.pen.scale(devicePixelRatio, devicePixelRatio);
      this.draw(width, height);
    });
  }

  move(right, down) {
    const { scale } = this.projection;
    this.view.x = Math.max(0, Math.min(GRID, this.view.x + right / scale));
    this.view.y = Math.max(0, Math.min(GRID, this.view.y + down / scale));
    this.redraw();
  }

  // Keeps still the point that is so many pixels from the centre.
  zoom(factor, right = 0, down = 0) {
    const before = this.view.zoom;
    this.view.zoom = Math.max(1, Math.min(600, before * factor));
    const growth = this.view.zoom / before - 1;
    this.move(right * growth, down * growth);
  }
}

export const colour = (selector, property) => getComputedStyle(document.querySelector(selector))[property];
