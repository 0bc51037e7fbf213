// The shapes that are drawn over a field.

import { svg } from "./dom.js";

/** A light line on a dark one, which shows on any stain. */
const haloed = (tag, shape) => [svg(tag, shape), svg(tag, { ...shape, class: "top" })];

export function mark(cell, diameter) {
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

/** Ticks around a place, so that nothing hides a parasite. Bare slide also gets a circle. */
export function cursor(place, cell, diameter) {
  const { x, y, radius } = cell ?? { ...place, radius: diameter / 2 };
  const [near, length] = [1.3 * radius, 0.22 * diameter];
  const ticks = [[-1, 0], [1, 0], [0, -1], [0, 1]].map(([u, v]) => `M${x + u * near} ${y + v * near}l${u * length} ${v * length}`);
  return [...haloed("path", { d: ticks.join("") }), ...(cell ? [] : haloed("circle", { cx: x, cy: y, r: radius }))];
}
