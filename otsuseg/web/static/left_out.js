// Every file that was not counted, with its reason and a way to try again.

import { removePhoto, restorePhoto } from "./changes.js";
import { $, button, html, sentence } from "./dom.js";
import { chooseFiles } from "./picking.js";
import { state, update, watch } from "./state.js";
import { addPhotos, kept, newSamples, send } from "./uploads.js";

const row = (name, reason, ...buttons) =>
  html("li", {}, html("span", {}, html("b", {}, name), html("br"), reason), ...buttons);

function tryAgain(sample, field) {
  const file = kept.get(`${sample}/${field.id}`);
  if (file) send(sample, field.id, file);
  else chooseFiles(([{ files }]) => resend(sample, field, files));
}

/** Each chosen file takes the place of its namesake, and a single one that of the row. */
function resend(sample, field, files) {
  const open = state.sample.fields.filter((own) => own.can_retry);
  const place = (file) => open.find((own) => own.name === file.name) ?? (files.length === 1 && field);
  for (const file of files.filter(place)) send(sample, place(file).id, file);
  const others = files.filter((file) => !place(file) && !state.sample.fields.some((own) => own.name === file.name));
  if (others.length) addPhotos(sample, others, state.sample.fields.length);
}

watch(["sample", "uploads"], () => {
  if (!state.sample) return;
  const { id, fields } = state.sample;
  const arriving = (field) => state.uploads.some((upload) => upload.sample === id && upload.id === field.id);
  const rows = fields.filter((field) => field.refusal && !arriving(field)).map((field) =>
    row(field.name, sentence(field.refusal),
      field.can_retry && button("Try again", () => tryAgain(id, field), { "aria-label": `Try ${field.name} again` }),
      field.removed
        ? button("Put back", () => restorePhoto(field), { "aria-label": `Put ${field.name} back` })
        : button("Remove", () => removePhoto(field), { "aria-label": `Remove ${field.name}` })));
  $("left-out").hidden = !rows.length;
  $("left-out-list").replaceChildren(...rows);
  const missing = fields.filter((field) => field.missing).map((field) => field.name);
  $("missing").textContent = missing.length ? `Photos that are no longer where they were: ${missing.join(", ")}.` : "";
});

watch(["notAdded", "page"], () => {
  const drop = (entry) => update({ notAdded: state.notAdded.filter((other) => other !== entry) });
  const retry = ({ name, files, sample }) => (sample ? addPhotos(sample, files) : newSamples([{ name, files }]));
  $("not-added").hidden = !state.notAdded.length || !["home", "sample"].includes(state.page);
  $("not-added-list").replaceChildren(...state.notAdded.map((entry) =>
    row(entry.name, entry.reason,
      entry.files.length > 0 && button("Try again", () => (drop(entry), retry(entry))),
      button("Dismiss", () => drop(entry)))));
  sessionStorage.setItem("notAdded", JSON.stringify(state.notAdded.map((entry) => ({ ...entry, files: [] }))));
});
