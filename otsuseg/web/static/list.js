// The list of samples, each with its result, review state, date and left-out photos.

import { call } from "./api.js";
import { $, button, counted, html } from "./dom.js";
import { state, update, watch } from "./state.js";
import { badge } from "./summary.js";
import { result } from "./words.js";

const FEWEST_TO_SEARCH = 12;

export const listSamples = async () => update(await call("GET", "samples"));

export async function deleteSample(id, name) {
  if (!confirm(`Delete ${name}, with its corrections and any uploaded photos?`)) return false;
  await call("DELETE", `samples/${id}`);
  return true;
}

function row(sample) {
  const { id, name, photos, left_out: leftOut, red_cells: red } = sample;
  const facts = [sample.date, counted(photos, "photo"), leftOut && `${leftOut} left out`];
  const remove = async () => (await deleteSample(id, name)) && listSamples();
  return html("li", {},
    html("span", {}, html("a", { href: `#/samples/${id}` }, name), html("br"), html("small", {}, facts.filter(Boolean).join(" · "))),
    html("span", { class: "outcome" }, html("b", {}, result(sample)), html("br"),
      html("small", {}, red > 0 && `${sample.infected_cells.toLocaleString("en")} of ${red.toLocaleString("en")}`)),
    red > 0 && badge(sample.reviewed),
    button("Delete", remove, { "aria-label": `Delete ${name}` }));
}

function draw() {
  const wanted = $("search").value.toLowerCase();
  $("home").classList.toggle("filled", state.samples.length > 0);
  $("earlier").hidden = !state.samples.length;
  $("search").hidden = state.samples.length < FEWEST_TO_SEARCH && !wanted;
  $("sample-list").replaceChildren(...state.samples.filter(({ name }) => name.toLowerCase().includes(wanted)).toReversed().map(row));
}

watch(["samples"], draw);
$("search").oninput = draw;
