// A sample's running result.

import { status } from "./api.js";
import { $, html } from "./dom.js";

const percent = (value) => `${value > 0 && value < 0.1 ? Number(value.toPrecision(2)) : value.toFixed(2)}%`;

export function showSummary({ summary, cautions }) {
  const counts = { infected: summary.infected_cells, red: summary.red_cells, gametocytes: summary.gametocytes };
  for (const [id, count] of Object.entries(counts)) $(id).textContent = count.toLocaleString("en");
  $("sample-name").textContent = summary.sample;
  // A share that the model's mistakes could explain must not stand there as the result.
  const words = { none_seen: "None seen", within_false_positives: "Uncertain", no_usable_field: "–" };
  const figure = summary.parasitaemia_percent;
  $("percent").textContent = words[summary.finding] ?? (figure === null ? "–" : percent(figure));
  $("interval").textContent = summary.interval_percent
    ? `95% interval ${summary.interval_percent.map(percent).join(" to ")}`
    : "";
  $("review-state").replaceChildren(
    summary.reviewed ? html("span", { class: "badge" }, "✓ Reviewed") : html("span", { class: "badge warn" }, "Unreviewed"));
  $("review-state").hidden = !summary.red_cells;
  // Beside the gallery too, since the figures above scroll out of sight.
  $("running").textContent = `${$("infected").textContent} infected of ${$("red").textContent} red cells`;
  $("enough").value = summary.red_cells / status.enough_red_cells;
  $("statement").textContent = summary.fields.length + summary.left_out.length
    ? summary.statement
    : "The result grows with each photo. You can drop photos anywhere on this page.";
  $("cautions").textContent = cautions.join(" ");
  const basis = summary.notes.filter((note) => !cautions.includes(note));
  $("basis").replaceChildren(...basis.map((note) => html("li", {}, note)));
}
