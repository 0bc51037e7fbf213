// The labels that a person can give, their keys, and results in words.

export const LABELS = {
  infected: { key: "I", name: "Infected" },
  uninfected: { key: "U", name: "Uninfected" },
  gametocyte: { key: "G", name: "Gametocyte" },
  white_cell: { key: "W", name: "White cell" },
  debris: { key: "X", name: "Not a cell" },
};
export const STAGES = {
  ring: { key: "R", name: "Ring" },
  trophozoite: { key: "T", name: "Trophozoite" },
  schizont: { key: "S", name: "Schizont" },
};
export const CHOICES = { ...LABELS, ...STAGES };

const chance = (cell) =>
  cell.probability === null ? "" : `${Math.min(99, Math.round(100 * cell.probability))}%`;

export const nameOf = (cell) => CHOICES[cell.stage ?? cell.label].name;

export const describe = (cell) =>
  `${nameOf(cell)}, ${cell.reviewed ? "checked by you" : "unreviewed"}.` +
  (cell.probability === null ? "" : ` Probability of infection ${chance(cell)}.`) +
  (cell.counted ? "" : " Another photo shows it too, and it is counted there.");

export const percent = (value) =>
  `${value > 0 && value < 0.1 ? Number(value.toPrecision(2)) : value.toFixed(2)}%`;

/** A share that the model's mistakes could explain must not stand there as the result. */
export function result({ finding, parasitaemia_percent: share }) {
  const words = { none_seen: "None seen", within_false_positives: "Uncertain", error_rate_unknown: "Uncertain" };
  return words[finding] ?? (share === null ? "No result" : percent(share));
}
