// The page for single cells: their cards, a tally and a table.

import { call, example, line } from "./api.js";
import { $, arrange, save } from "./dom.js";
import { explanationCard } from "./explanation.js";
import { chooseFiles } from "./picking.js";
import { state, update, warn, watch } from "./state.js";

const inTurn = line();

function explain(file, options) {
  const { upload_bytes: most } = state.status;
  if (file.size > most) throw new Error(`the upload is over the limit of ${most / 2 ** 20} MB`);
  return call("POST", `cells?${new URLSearchParams({ name: file.name, ...options })}`, file);
}

export function checkCells(groups) {
  const batch = groups.flatMap(({ name, files }) => files.map((file) => ({ file, name: name ? `${name}/${file.name}` : file.name })));
  if (!batch.length) warn("There is no picture among those files.");
  update({ singles: [...batch, ...state.singles] });
  for (const waiting of batch) {
    inTurn(async () => {
      if (!state.singles.includes(waiting)) return; // Cleared.
      const done = await explanationCard(waiting.name, (options) => explain(waiting.file, options));
      update({ singles: state.singles.map((single) => (single === waiting ? done : single)) });
    });
  }
}

/** Text that a spreadsheet would run gets a leading apostrophe. */
const field = (value) => (typeof value === "number" ? value : `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`);

watch(["singles"], () => {
  const tally = new Map();
  for (const { label = "Waiting" } of state.singles) tally.set(label, (tally.get(label) ?? 0) + 1);
  $("tally").textContent = [...tally].map(([label, count]) => `${label}: ${count.toLocaleString("en")}`).join(" · ");
  $("tally-row").hidden = !tally.size;
  arrange($("cell-results"), state.singles.map(({ card }) => card).filter(Boolean));
});

let examples = 0;
$("cells-choose").onclick = () => chooseFiles(checkCells);
$("cells-folder").onclick = () => chooseFiles(checkCells, { folder: true });
$("cells-example").onclick = async () => {
  const seed = examples++ % 100;
  const drawn = ["infected", "uninfected"].map((kind) => example(kind, seed, `drawn-${kind}.png`));
  checkCells([{ files: await Promise.all(drawn) }]);
};
$("cells-clear").onclick = () => update({ singles: [] });
$("cells-csv").onclick = () => {
  const rows = state.singles.map(({ name, label = "", probability = "", status = "waiting" }) => [name, label, probability, status].map(field));
  save(new Blob(["\ufeff", ["file,label,probability,status", ...rows, ""].join("\n")], { type: "text/csv" }), "single cells.csv");
};
