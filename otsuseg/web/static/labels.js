// The labels that a person can give, and their keys.

export const LABELS = {
  infected: { key: "I", name: "Infected" },
  uninfected: { key: "U", name: "Uninfected" },
  gametocyte: { key: "G", name: "Gametocyte" },
  white_cell: { key: "W", name: "White cell" },
  debris: { key: "X", name: "Not a cell" },
};

/** The label that a key press asks for, if any. A held key must not run through the gallery. */
export function labelOfKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return undefined;
  return Object.keys(LABELS).find((label) => LABELS[label].key === event.key.toUpperCase());
}

export const chance = (cell) =>
  cell.probability === null ? "" : `${Math.min(99, Math.round(100 * cell.probability))}%`;

export const describe = (cell) =>
  `${LABELS[cell.label].name}, ${cell.reviewed ? "checked by you" : "unreviewed"}.` +
  (cell.probability === null ? "" : ` Probability of infection ${chance(cell)}.`);
