// One field: its photo and marks, zooming, and a cursor that the pointer or the keys move.

import { $, svg } from "./dom.js";
import { labelOfKey } from "./labels.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const FEWEST_CELLS_ACROSS = 2;
const CLICK_SLACK = 6; // Pixels that a finger may slip.
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** A light line on a dark one, which shows on any stain. */
const haloed = (tag, shape) => [svg(tag, shape), svg(tag, { ...shape, class: "top" })];

function mark(cell, diameter) {
  const { x, y, label } = cell;
  const reach = cell.radius + 0.1 * diameter;
  const tag = (text) => svg("text", { x: x - reach, y: y - reach - 0.1 * diameter, "font-size": 0.36 * diameter }, text);
  const box = { x: x - reach, y: y - reach, width: 2 * reach, height: 2 * reach };
  const arm = 0.08 * diameter;
  const parts = {
    infected: () => [...haloed("rect", box), tag(`${cell.number}`)],
    gametocyte: () => [...haloed("rect", box), tag(`G ${cell.number}`)],
    white_cell: () => [...haloed("circle", { cx: x, cy: y, r: reach }), tag(`W ${cell.number}`)],
    debris: () => haloed("path", { d: `M${x - arm} ${y - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}` }),
    uninfected: () => [svg("polygon", { points: cell.outline.join(" ") })],
  };
  return svg("g", { class: label }, ...parts[label]());
}

export class Viewer {
  field = null;
  cursor = null;
  #node = $("viewer");
  #view = { x: 0, y: 0, width: 1 }; // The middle and the width of what is shown, in the photo's pixels.
  #pointers = new Map();
  #travel = 0;

  /** `moved()` follows the cursor, `clicked()` a click, and `labelled(label)` a label's key. */
  constructor({ moved, clicked, labelled }) {
    this.moved = moved;
    this.#node.onpointerdown = (event) => this.#press(event);
    this.#node.onpointermove = (event) => this.#drag(event);
    this.#node.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    this.#node.onpointerup = (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#travel < CLICK_SLACK) {
        const point = this.#inPhoto(event);
        if (point.x < 0 || point.y < 0 || point.x >= this.field.width || point.y >= this.field.height) return;
        this.point(point);
        clicked();
      }
    };
    this.#node.addEventListener("wheel", (event) => {
      // A plain wheel scrolls the page until the field has been clicked.
      if (!event.ctrlKey && document.activeElement !== this.#node) return;
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -100, 100) / 300), this.#inPhoto(event));
    }, { passive: false });
    this.#node.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (labelOfKey(event)) labelled(labelOfKey(event));
      else if (ARROWS[event.key]) this.#step(...ARROWS[event.key], event.shiftKey ? 0.1 : 0.5);
      else if ("+=-".includes(event.key)) this.zoom(event.key === "-" ? 1 / 1.5 : 1.5);
      else if (event.key === "0") this.fit();
      else return;
      event.preventDefault();
    };
    new ResizeObserver(() => this.field && this.#look({})).observe(this.#node);
  }

  /** Show a field, or the same one again after a correction. */
  show(field, url) {
    const isNew = $("photo").getAttribute("href") !== url;
    this.field = field;
    $("marks").replaceChildren(...field.cells.map((cell) => mark(cell, field.diameter)));
    if (isNew) {
      // A new element, or the last photo would stay under these marks while this one loads.
      const { width, height } = field;
      $("photo").replaceWith(svg("image", { id: "photo", href: url, width, height, preserveAspectRatio: "none" }));
      this.fit();
    }
    this.point(isNew ? null : this.cursor);
  }

  /** The cell under the cursor. */
  get cell() {
    if (!this.cursor) return undefined;
    const depth = (cell) => Math.hypot(cell.x - this.cursor.x, cell.y - this.cursor.y) / cell.radius;
    return this.field.cells.filter((cell) => depth(cell) < 1).sort((a, b) => depth(a) - depth(b))[0];
  }

  point(point) {
    this.cursor = point && { x: point.x, y: point.y };
    $("cursor").replaceChildren();
    if (point) {
      // Ticks around the place, so that nothing hides a parasite.
      const { x, y, radius } = this.cell ?? { ...point, radius: 0.1 * this.field.diameter };
      const [near, length] = [1.3 * radius, 0.22 * this.field.diameter];
      const ticks = Object.values(ARROWS).map(([u, v]) => `M${x + u * near} ${y + v * near}l${u * length} ${v * length}`);
      $("cursor").append(...haloed("path", { d: ticks.join("") }));
    }
    this.moved();
  }

  /** Go to a cell, close enough to judge it. */
  visit(cell) {
    this.point(cell);
    this.#look({ x: cell.x, y: cell.y, width: Math.min(this.#view.width, 8 * this.field.diameter) });
  }

  /** Show every cell, without the dark surround of an eyepiece. */
  fit() {
    const { cells, diameter, width, height } = this.field;
    const span = (axis, size) => {
      const places = cells.map((cell) => cell[axis]);
      return [Math.max(0, Math.min(size, ...places) - diameter), Math.min(size, Math.max(0, ...places) + diameter)];
    };
    const [[left, right], [top, bottom]] = [span("x", width), span("y", height)];
    this.fitted = Math.max(right - left, (bottom - top) * this.#shape);
    this.#look({ x: (left + right) / 2, y: (top + bottom) / 2, width: this.fitted });
  }

  zoom(factor, anchor = this.cursor ?? this.#view) {
    const { x, y, width } = this.#view;
    const kept = this.#allowed(width / factor) / width;
    this.#look({ x: anchor.x + (x - anchor.x) * kept, y: anchor.y + (y - anchor.y) * kept, width: width * kept });
  }

  get #shape() {
    return this.#node.clientWidth / this.#node.clientHeight || 4 / 3;
  }

  #allowed(width) {
    const whole = Math.max(this.field.width, this.field.height * this.#shape);
    return clamp(width, FEWEST_CELLS_ACROSS * this.field.diameter, whole);
  }

  #look(change) {
    const view = Object.assign(this.#view, change);
    view.width = this.#allowed(view.width);
    const height = view.width / this.#shape;
    const within = (middle, shown, size) => (shown >= size ? size / 2 : clamp(middle, shown / 2, size - shown / 2));
    view.x = within(view.x, view.width, this.field.width);
    view.y = within(view.y, height, this.field.height);
    this.#node.setAttribute("viewBox", `${view.x - view.width / 2} ${view.y - height / 2} ${view.width} ${height}`);
    this.#node.classList.toggle("zoomed", view.width < 0.95 * this.fitted);
  }

  #step(across, down, diameters) {
    const [from, step] = [this.cursor ?? this.#view, diameters * this.field.diameter];
    const x = clamp(from.x + across * step, 0, this.field.width - 1);
    const y = clamp(from.y + down * step, 0, this.field.height - 1);
    this.point({ x, y });
    const [wide, high] = [0.4 * this.#view.width, (0.4 * this.#view.width) / this.#shape];
    this.#look({ x: clamp(this.#view.x, x - wide, x + wide), y: clamp(this.#view.y, y - high, y + high) });
  }

  #inPhoto({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.#node.getScreenCTM().inverse());
  }

  #press(event) {
    if (event.button || !this.field) return;
    this.#node.setPointerCapture(event.pointerId);
    this.#travel = this.#pointers.size ? Infinity : 0;
    this.#pointers.set(event.pointerId, event);
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== before);
    this.#pointers.set(event.pointerId, event);
    this.#travel += gap(event, before);
    if (other) {
      this.zoom(gap(event, other) / gap(before, other) || 1, this.#inPhoto(other));
    } else {
      const [from, to] = [this.#inPhoto(before), this.#inPhoto(event)];
      this.#look({ x: this.#view.x + from.x - to.x, y: this.#view.y + from.y - to.y });
    }
  }
}
