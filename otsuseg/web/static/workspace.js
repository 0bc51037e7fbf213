// The field that is shown: loading it, its marks and cursor, and its toolbar.

import { call } from "./api.js";
import { labelSelected, removePhoto } from "./changes.js";
import { $, html, narrow, sentence, svg } from "./dom.js";
import { cursor, mark } from "./marks.js";
import { asShown, fieldPath, selectedCell, shownField, state, update, usableFields, warn, watch } from "./state.js";
import { Viewer } from "./viewer.js";

const SETTLE_MS = 120; // A person who runs through the gallery does not load every field on the way.

export const viewer = new Viewer($("viewer"), (place) => {
  update({ place });
  if ($("tool").value) labelSelected($("tool").value);
});

/** The browser's Back button closes it too. */
export const openSheet = () => (location.hash = `#/samples/${state.sample.id}/field`);

function turn(step) {
  const ids = usableFields().map((field) => field.id);
  update({ fieldId: ids.at((ids.indexOf(state.fieldId) + step) % ids.length), place: null });
}

let timer;
watch(["sample", "fieldId", "sheet"], () => {
  clearTimeout(timer);
  const { sample: { id, revision }, fieldId } = state;
  if (fieldId === null || shownField()?.revision === revision || (narrow.matches && !state.sheet)) return;
  timer = setTimeout(async () => {
    const field = await call("GET", fieldPath(fieldId)).catch((error) => warn(sentence(error.message)));
    const wanted = id === state.sample.id && revision === state.sample.revision && fieldId === state.fieldId;
    if (field && wanted) update({ field: { ...field, revision } });
  }, state.field ? SETTLE_MS : 0);
});
narrow.onchange = () => state.sample && update({ sample: { ...state.sample } });

let visited;
watch(["sample", "field", "fieldId", "pending", "place"], () => {
  const [field, { place }] = [shownField(), state];
  const href = field && !field.missing ? `api/${fieldPath()}/picture.jpg` : "";
  const isNew = field && (!viewer.field || $("photo").dataset.of !== fieldPath());
  viewer.field = field;
  if (isNew || !field) {
    // A new element, or the last photo would stay under these marks while this one loads.
    const size = { width: field?.width ?? 0, height: field?.height ?? 0, preserveAspectRatio: "none" };
    $("photo").replaceWith(svg("image", { id: "photo", "data-of": fieldPath(), ...size, ...(href && { href }) }));
  }
  if (isNew) viewer.fit();
  if (field && place?.tile && (isNew || visited !== place)) viewer.visit((visited = place));
  $("marks").replaceChildren(...(field?.cells ?? []).map((cell) => mark(asShown(cell, field.id), field.diameter)));
  $("cursor").replaceChildren(...(field && place ? cursor(place, selectedCell(), field.diameter) : []));
  $("photo-missing").textContent = field?.missing ? `The photo ${field.name} is missing. Its listed cells can still be reviewed.` : "";
});

watch(["sample", "fieldId", "sheet"], () => {
  const fields = usableFields();
  const index = fields.findIndex((field) => field.id === state.fieldId);
  $("workspace").hidden = !fields.length;
  $("field-choice").replaceChildren(...fields.map((field, n) =>
    html("option", { value: field.id }, `${n + 1} of ${fields.length}: ${field.name} (${field.infected_cells} infected)`)));
  $("field-choice").selectedIndex = index;
  $("field-name").textContent = fields[index]?.name ?? "";
  document.body.classList.toggle("sheet", state.sheet && fields.length > 0);
});

$("field-choice").onchange = ({ target }) => update({ fieldId: Number(target.value), place: null });
$("previous-field").onclick = () => turn(-1);
$("next-field").onclick = () => turn(1);
$("zoom-in").onclick = () => viewer.field && viewer.zoom(1.5, state.place);
$("zoom-out").onclick = () => viewer.field && viewer.zoom(1 / 1.5, state.place);
$("zoom-fit").onclick = () => viewer.field && viewer.fit();
$("toggle-marks").onclick = () => ($("toggle-marks").ariaPressed = !$("viewer").classList.toggle("bare"));
$("remove-field").onclick = () => removePhoto(usableFields().find((field) => field.id === state.fieldId));
$("open-fields").onclick = openSheet;
$("close-sheet").onclick = () => history.back();
