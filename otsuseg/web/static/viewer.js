// Zooming and dragging a field, by pointer, wheel or fingers. It knows nothing of labels.

const FEWEST_CELLS_ACROSS = 2;
const CLICK_SLACK = 8; // Pixels that a finger may slip.
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export class Viewer {
  field = null;
  #node;
  #view = { x: 0, y: 0, width: 1 }; // The middle and the width of what is shown, in the photo's pixels.
  #pointers = new Map();
  #travel = 0;

  /** `clicked(point)` follows a click within the photo. */
  constructor(node, clicked) {
    this.#node = node;
    node.onpointerdown = (event) => this.#press(event);
    node.onpointermove = (event) => this.#drag(event);
    node.onpointerup = node.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    node.onclick = (event) => {
      const { x, y } = this.#inPhoto(event);
      const inside = this.field && x >= 0 && y >= 0 && x < this.field.width && y < this.field.height;
      if (inside && this.#travel < CLICK_SLACK) clicked({ x, y });
    };
    node.addEventListener("wheel", (event) => {
      // A plain wheel scrolls the page until the field has been clicked.
      if (!this.field || (!event.ctrlKey && document.activeElement !== node)) return;
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -100, 100) / 300), this.#inPhoto(event));
    }, { passive: false });
    new ResizeObserver(() => this.field && this.#look({})).observe(node);
  }

  /** Go to a cell, close enough to judge it. */
  visit({ x, y }) {
    this.#look({ x, y, width: Math.min(this.#view.width, 8 * this.field.diameter) });
  }

  /** Show every cell, without the dark surround of an eyepiece. */
  fit() {
    const { cells, diameter, width, height } = this.field;
    const span = (axis, size) => {
      const places = cells.map((cell) => cell[axis]);
      return [Math.max(0, Math.min(size, ...places) - diameter), Math.min(size, Math.max(0, ...places) + diameter)];
    };
    const [[left, right], [top, bottom]] = [span("x", width), span("y", height)];
    const fitted = Math.max(right - left, (bottom - top) * this.#shape);
    this.#look({ x: (left + right) / 2, y: (top + bottom) / 2, width: fitted });
  }

  zoom(factor, around) {
    const anchor = around ?? this.#view;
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
  }

  /** The place some cell diameters from another, or from the middle. It is kept in view. */
  step(from, across, down) {
    const [start, { diameter, width, height }] = [from ?? this.#view, this.field];
    const x = clamp(start.x + across * diameter, 0, width - 1);
    const y = clamp(start.y + down * diameter, 0, height - 1);
    const [wide, high] = [0.4 * this.#view.width, (0.4 * this.#view.width) / this.#shape];
    this.#look({ x: clamp(this.#view.x, x - wide, x + wide), y: clamp(this.#view.y, y - high, y + high) });
    return { x, y };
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
