// The page of one sample. The server holds every correction; this only shows its answers.

import { call, upload } from "./api.js";
import { explanationCard } from "./cells.js";
import { $, chooseFiles, counted, html, sentence, warn } from "./dom.js";
import { Gallery } from "./gallery.js";
import { LABELS, describe } from "./labels.js";
import { showSummary } from "./summary.js";
import { eachInTurn, pictures, uploading } from "./uploads.js";
import { Viewer } from "./viewer.js";

let sample = null;
let shownField = null;
const diameters = {};
const fieldPath = (field) => `samples/${sample.id}/fields/${field}`;
const usable = () => sample.fields.filter((field) => !field.refusal);

// Requests go one after the other, so that a late answer never undoes a newer one.
let line = Promise.resolve();
const inOrder = (work) => (line = line.then(work).catch((error) => warn(sentence(error.message))));

const viewer = new Viewer({
  moved: showSelection,
  clicked: () => $("tool").value && labelAtCursor($("tool").value),
  labelled: labelAtCursor,
});
const gallery = new Gallery({
  picture: (cell) => `api/${fieldPath(cell.field)}/cells/${cell.number}/picture.jpg`,
  relabel: (cell, label) => correct("PUT", `${fieldPath(cell.field)}/cells/${cell.number}`, { label }),
  visit: (cell) => inOrder(async () => {
    await openField(cell.field);
    viewer.visit(cell);
    $("viewer").scrollIntoView({ block: "nearest" });
  }),
});

export async function openSample(id) {
  await line;
  const found = await call("GET", `samples/${id}`);
  [sample, shownField, $("tool").value] = [found, null, ""];
  $("workspace").hidden = true;
  inOrder(() => show(found));
}

export async function addPhotos(files, id = sample.id) {
  const options = diameters[id] ? { diameter: diameters[id] } : {};
  const refresh = () => inOrder(async () => sample?.id === id && show(await call("GET", `samples/${id}`)));
  await eachInTurn(pictures(files), async (file) => {
    const { field } = await upload(`samples/${id}/fields`, file, options);
    if (field.refusal) warn(`Left out: ${field.name}. ${sentence(field.refusal)}`);
    refresh();
  });
  inOrder(() => sample && show(sample));
}

async function show(answer) {
  if (answer.id !== sample.id) return;
  sample = answer;
  showSummary(sample);
  gallery.show(sample.gallery);
  for (const link of document.querySelectorAll("[data-file]")) link.href = `api/samples/${sample.id}/${link.dataset.file}`;

  const { reviewed, infected_cells: infected } = sample.summary;
  $("confirm").textContent = reviewed ? "✓ Confirmed" : infected ? `Confirm ${counted(infected, "infected cell")}` : "Confirm none seen";
  // Nobody can vouch for cells that are still arriving.
  $("confirm").disabled = reviewed || uploading();

  const leftOut = sample.fields.filter((field) => field.refusal);
  $("left-out").hidden = !leftOut.length;
  $("left-out-list").replaceChildren(...leftOut.map((field) =>
    html("li", {}, html("span", {}, html("b", {}, field.name), html("br"), sentence(field.refusal)),
      html("button", { "aria-label": `Remove ${field.name}`, onclick: () => removeField(field.id) }, "Remove"))));

  const fields = usable();
  $("workspace").hidden = $("download-marked").hidden = $("remove-field").hidden = !fields.length;
  $("field-choice").replaceChildren(...fields.map((field, index) =>
    html("option", { value: field.id }, `${index + 1} of ${fields.length}: ${field.name} (${field.infected_cells} infected)`)));
  if (fields.length) await openField((fields.find((field) => field.id === shownField) ?? fields[0]).id);
}

async function openField(id) {
  if (id !== shownField) showField(await call("GET", fieldPath(id)));
  $("field-choice").value = id;
}

function showField(field) {
  shownField = field.id;
  $("download-marked").href = `api/${fieldPath(field.id)}/marked.jpg`;
  viewer.show(field, `api/${fieldPath(field.id)}/picture.jpg`);
}

function correct(method, path, body) {
  inOrder(async () => {
    const answer = await call(method, path, body).catch((error) => {
      throw new Error(`the correction was not saved: ${error.message}`);
    });
    if (answer.sample.id === sample.id && answer.field.id === shownField) showField(answer.field);
    await show(answer.sample);
  });
}

function labelAtCursor(label) {
  const cells = `${fieldPath(shownField)}/cells`;
  if (viewer.cell) correct("PUT", `${cells}/${viewer.cell.number}`, { label });
  else if (viewer.cursor && label !== "debris") correct("POST", cells, { ...viewer.cursor, label });
}

function showSelection() {
  const { cell, cursor } = viewer;
  $("selection").textContent = cell
    ? `Cell ${cell.number}: ${describe(cell)}`
    : cursor ? "No cell was found here. Choose a label to add one." : "Select a cell to correct it, or a missed one to add it.";
  for (const button of $("label-buttons").querySelectorAll("[data-label]")) {
    button.disabled = !cursor || (!cell && button.dataset.label === "debris");
    button.ariaPressed = button.dataset.label === cell?.label;
  }
  $("ask-why").disabled = !cell || cell.probability === null;
}

async function showWhy() {
  const path = `${fieldPath(shownField)}/cells/${viewer.cell.number}/explanation`;
  const waiting = html("p", {}, "Working…");
  $("why-content").replaceChildren(waiting);
  $("why").showModal();
  const explain = (options) => call("GET", `${path}?${new URLSearchParams(options)}`);
  waiting.replaceWith(await explanationCard(`Cell ${viewer.cell.number}`, explain));
}

const removeField = (id) => inOrder(async () => show(await call("DELETE", fieldPath(id))));

export async function deleteSample(id, name) {
  if (!confirm(`Delete ${name}, with its photos and corrections?`)) return false;
  await call("DELETE", `samples/${id}`);
  return true;
}

function turnField(step) {
  const ids = usable().map((field) => field.id);
  return openField(ids.at((ids.indexOf(shownField) + step) % ids.length));
}

$("label-buttons").append(
  ...Object.entries(LABELS).map(([label, { key, name }]) =>
    html("button", { "data-label": label, onclick: () => labelAtCursor(label) }, name, html("kbd", {}, key))),
  html("button", { id: "ask-why", onclick: showWhy }, "Why?"));
$("add-photos").onclick = () => chooseFiles(addPhotos);
$("confirm").onclick = () => {
  const path = `samples/${sample.id}/confirm`;
  inOrder(async () => {
    const answer = await call("POST", path);
    showField(await call("GET", fieldPath(shownField)));
    await show(answer);
  });
};
$("field-choice").onchange = ({ target: { value } }) => inOrder(() => openField(Number(value)));
$("previous-field").onclick = () => inOrder(() => turnField(-1));
$("next-field").onclick = () => inOrder(() => turnField(1));
$("zoom-in").onclick = () => viewer.zoom(1.5);
$("zoom-out").onclick = () => viewer.zoom(1 / 1.5);
$("zoom-fit").onclick = () => viewer.fit();
$("toggle-marks").onclick = () => ($("toggle-marks").ariaPressed = !$("viewer").classList.toggle("bare"));
addEventListener("click", ({ target }) => target.closest("#download-menu summary") || ($("download-menu").open = false));
$("download-menu").onkeydown = ({ key }) => void (key === "Escape" && ($("download-menu").open = false));

const form = $("settings-form").elements;
$("open-settings").onclick = () => {
  form.name.value = sample.summary.sample;
  form.red.value = sample.summary.red_cells_per_ul_assumed ? "" : sample.summary.red_cells_per_ul;
  form.diameter.value = diameters[sample.id] ?? "";
  $("settings-error").textContent = "";
  $("settings").showModal();
};
$("settings-form").onsubmit = (event) => {
  event.preventDefault();
  diameters[sample.id] = form.diameter.value;
  const settings = { name: form.name.value, red_cells_per_ul: form.red.value ? Number(form.red.value) : null };
  inOrder(() => call("PATCH", `samples/${sample.id}`, settings).then(
    (answer) => ($("settings").close(), show(answer)),
    (error) => ($("settings-error").textContent = sentence(error.message))));
};
$("remove-field").onclick = () => {
  if (!confirm(`Remove ${viewer.field.name}, with its corrections?`)) return;
  $("settings").close();
  removeField(shownField);
};
$("delete-sample").onclick = async () => {
  $("settings").close();
  if (await deleteSample(sample.id, sample.summary.sample)) location.hash = "#/";
};
