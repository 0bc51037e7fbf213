// All that the page knows. Every part draws itself from this, and changes it only through `update`.

export const state = {
  page: null,
  status: {}, // The server's /api/status.
  messages: [],
  samples: [],
  sample: null, // As the server last described it.
  pending: [], // Labels that are shown already, but not yet saved.
  unsure: false, // A save failed, so the person may believe what is not so.
  order: [], // Of the gallery. A corrected cell keeps its place.
  fieldId: null,
  field: null, // With its cells, once it has loaded.
  place: null, // What is selected: {x, y} in that field, and `tile` if it came from the gallery.
  sheet: false, // Whether the field covers the gallery, as on a phone.
  uploads: [],
  notAdded: JSON.parse(sessionStorage.getItem("notAdded") ?? "[]"),
  singles: [],
};

const watchers = [];

/** Call `draw` whenever one of `keys` changes. */
export const watch = (keys, draw) => watchers.push({ keys, draw });

export function update(change) {
  const changed = Object.keys(change).filter((key) => change[key] !== state[key]);
  Object.assign(state, change);
  for (const { keys, draw } of watchers) if (keys.some((key) => changed.includes(key))) draw();
}

export const tileKey = (cell) => `${cell.field}/${cell.number}/${cell.x}`;
export const samplePath = () => `samples/${state.sample.id}`;
export const fieldPath = (id = state.fieldId) => `${samplePath()}/fields/${id}`;
export const usableFields = () => state.sample.fields.filter((field) => !field.refusal);
export const isUploading = () => state.uploads.some((upload) => upload.sample === state.sample?.id);
export const shownField = () => (state.field?.id === state.fieldId ? state.field : null);

/** A cell with the label that is still being saved. */
export function asShown(cell, field = cell.field) {
  const last = state.pending.findLast((label) => label.field === field && label.number === cell.number);
  return last ? { ...cell, ...last.shown, reviewed: true } : cell;
}

export function galleryCells() {
  const cells = new Map(state.sample.gallery.map((cell) => [tileKey(cell), cell]));
  return state.order.map((key) => asShown(cells.get(key)));
}

/** The cell whose outline holds the selected place, by the same rule as on the server. */
export function selectedCell() {
  const { place, fieldId } = state;
  if (place?.tile) return galleryCells().find((cell) => tileKey(cell) === place.tile);
  if (!place || !shownField()) return undefined;
  const gap = (cell) => Math.hypot(cell.x - place.x, cell.y - place.y);
  const [found] = shownField().cells
    .filter((cell) => gap(cell) < cell.radius / 4 || holds(cell.outline, place))
    .sort((a, b) => gap(a) - gap(b));
  return found && asShown({ ...found, field: fieldId });
}

function holds(outline, { x, y }) {
  const crossed = outline.filter(([ax, ay], n) => {
    const [bx, by] = outline.at(n - 1);
    return ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay);
  });
  return crossed.length % 2 === 1;
}

/** Take the server's answer, unless it is about another sample or older than what is shown. */
export function takeSample(sample, more = {}) {
  if (sample.id !== state.sample?.id || sample.revision < state.sample.revision) return update(more);
  const keys = sample.gallery.map(tileKey);
  const kept = state.place || sample.can_undo ? state.order.filter((key) => keys.includes(key)) : [];
  const usable = sample.fields.filter((field) => !field.refusal);
  const stays = usable.some((field) => field.id === state.fieldId);
  const place = stays ? state.place : null;
  update({
    sample,
    order: [...new Set([...kept, ...keys])],
    fieldId: stays ? state.fieldId : (usable[0]?.id ?? null),
    place: place?.tile && !keys.includes(place.tile) ? { x: place.x, y: place.y } : place,
    ...more,
  });
}

export function openSample(sample) {
  Object.assign(state, { sample: { ...sample }, pending: [], order: [], fieldId: null, field: null, place: null });
  takeSample(sample, { unsure: false });
}

export const selectTile = (cell) =>
  update({ fieldId: cell.field, place: { x: cell.x, y: cell.y, tile: tileKey(cell) } });

/** Move through the gallery, and stop at its ends. */
export function moveInGallery(step) {
  const cells = galleryCells();
  const from = state.order.indexOf(state.place?.tile);
  const next = from < 0 ? cells[0] : cells[Math.max(0, Math.min(cells.length - 1, from + step))];
  if (next) selectTile(next);
}

export const warn = (text) => update({ messages: [...state.messages.filter((old) => old !== text), text] });
