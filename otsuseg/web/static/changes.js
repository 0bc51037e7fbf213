// A person's changes to the open sample. They show at once, and are saved in order.

import { call, line } from "./api.js";
import { sentence } from "./dom.js";
import {
  fieldPath, moveInGallery, samplePath, selectedCell, shownField, state, takeSample, tileKey, update, warn,
} from "./state.js";
import { STAGES } from "./words.js";

export const inOrder = line();

/** What the server's revision will be when its turn comes, if nobody else changes the sample. */
const seenRevision = () => (state.unsure ? -1 : state.sample.revision + state.pending.length);

export async function reload(path = samplePath()) {
  takeSample(await call("GET", path));
}

/** `send` gives the changed sample. If it fails, the page shows what the server has. */
function change(what, send, shown = {}) {
  const [path, entry] = [samplePath(), { ...shown }];
  const done = () => state.pending.filter((other) => other !== entry);
  update({ pending: [...state.pending, entry] });
  return inOrder(async () => {
    try {
      const { sample, ...more } = await send();
      const messages = state.messages.filter((text) => "number" in entry || !text.startsWith(what));
      takeSample(sample, { pending: done(), messages, ...(sample.id === state.sample.id ? more : {}) });
    } catch (error) {
      update({ pending: done(), unsure: true });
      warn(`${what}: ${sentence(error.message)}`);
      await reload(path).then(() => error.status === 409 && update({ unsure: false }), () => {});
    }
  });
}

/** Label a cell, or add one at a place. A stage means infected at that stage. */
export function label({ field, number, x, y }, choice) {
  const shown = choice in STAGES ? { label: "infected", stage: choice } : { label: choice, stage: null };
  const path = `${fieldPath(field)}/cells`;
  return change("The label was not saved", async () => {
    const answer = await call("POST", path, { x, y, label: choice });
    const loaded = { ...answer.field, revision: answer.sample.revision };
    return { sample: answer.sample, ...(field === state.fieldId && { field: loaded }) };
  }, { field, number, shown });
}

/** With no choice, agree with the label that it has. A cell of the gallery leads on to the next. */
export function labelSelected(choice) {
  const [cell, { place, fieldId }] = [selectedCell(), state];
  if (cell) label(cell, choice ?? cell.label);
  else if (place && shownField() && choice && choice !== "debris") label({ ...place, field: fieldId }, choice);
  if (place?.tile) moveInGallery(1);
}

function onSeen(what, method, part) {
  const [path, body] = [`${samplePath()}/${part}`, { revision: seenRevision() }];
  return change(what, async () => {
    const { undone, ...sample } = await call(method, path, body);
    return { sample, ...(undone?.act === "label" && selectionAt(undone, sample)) };
  });
}

function selectionAt({ field, x, y }, sample) {
  if (sample.fields.find((own) => own.id === field).refusal) return {};
  const cell = sample.gallery.find((own) => own.field === field && Math.hypot(own.x - x, own.y - y) < 1);
  return { fieldId: field, place: { x, y, tile: cell && tileKey(cell) } };
}

export const confirmSample = () => onSeen("Not confirmed", "POST", "confirm");
export const withdraw = () => onSeen("Not withdrawn", "DELETE", "confirm");
export const undo = () => (state.sample.can_undo || state.pending.length) && onSeen("Not undone", "POST", "undo");

export function removePhoto(field) {
  const lasting = field.uploaded && !field.can_retry;
  if (lasting && !confirm(`Delete ${field.name}, with its corrections? This cannot be undone.`)) return;
  const path = fieldPath(field.id);
  change("Not removed", async () => ({ sample: await call("DELETE", path) }));
}

export function restorePhoto(field) {
  const path = `${fieldPath(field.id)}/restore`;
  change("Not put back", async () => ({ sample: await call("POST", path) }));
}
