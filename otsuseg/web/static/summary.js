// A sample's running result, and the bar that keeps it in view with Undo and Confirm.

import { confirmSample, undo, withdraw } from "./changes.js";
import { $, counted, html } from "./dom.js";
import { isUploading, state, watch } from "./state.js";
import { percent, result } from "./words.js";

export const badge = (reviewed) =>
  reviewed ? html("span", { class: "badge" }, "✓ Reviewed") : html("span", { class: "badge warn" }, "Unreviewed");

watch(["sample"], () => {
  const { summary } = state.sample;
  const text = (id, value) => ($(id).textContent = value.toLocaleString("en"));
  const gametocytes = summary.stages?.gametocyte ?? null;
  text("sample-name", summary.sample);
  text("sample-date", summary.date);
  text("percent", result(summary));
  text("interval", summary.interval_percent ? `95% interval ${summary.interval_percent.map(percent).join(" to ")}` : "");
  text("infected", summary.infected_cells);
  text("red", summary.red_cells);
  text("gametocytes", gametocytes ?? "–");
  text("gametocytes-note", gametocytes === null ? "not looked for" : "");
  text("stages", summary.stages ? summary.stages_statement : "");
  text("running", `${summary.infected_cells.toLocaleString("en")} infected of ${counted(summary.red_cells, "red cell")}`);
  text("cautions", summary.cautions.join(" "));
  text("statement", state.sample.fields.length
    ? summary.statement
    : "The result grows with each photo. You can drop photos anywhere on this page.");
  $("review-state").replaceChildren(...(summary.red_cells ? [badge(summary.reviewed)] : []));
  $("withdraw").hidden = !summary.reviewed;
  $("enough").value = summary.red_cells / state.status.enough_red_cells;
  const basis = summary.notes.filter((note) => !summary.cautions.includes(note));
  $("basis").replaceChildren(...basis.map((note) => html("li", {}, note)));
});

watch(["sample", "uploads", "pending", "page"], () => {
  $("review-bar").hidden = state.page !== "sample";
  if (!state.sample) return;
  const { reviewed, infected_cells: infected, red_cells: red } = state.sample.summary;
  $("confirm").textContent = reviewed ? "✓ Confirmed" : infected ? `Confirm ${infected.toLocaleString("en")} infected` : "Confirm none seen";
  // Nobody can vouch for cells that are still arriving.
  $("confirm").disabled = reviewed || !red || isUploading();
  $("undo").disabled = !state.sample.can_undo && !state.pending.length;
});

$("confirm").onclick = confirmSample;
$("withdraw").onclick = withdraw;
$("undo").onclick = undo;
addEventListener("beforeunload", (event) => (state.pending.length || state.uploads.length) && event.preventDefault());
