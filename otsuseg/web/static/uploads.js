// Photos on their way. The server lists each before it is sent, so none can go missing unseen.

import { call, line } from "./api.js";
import { $, sentence } from "./dom.js";
import { listSamples } from "./list.js";
import { state, takeSample, update, watch } from "./state.js";

const inTurn = line();
/** Files that were not counted, by sample and field, for another try without choosing them again. */
export const kept = new Map();

function notAdded(name, files, reason, sample = null) {
  const entry = { name: name || files.map((file) => file.name).join(", ") || "The files", files, reason: sentence(reason), sample };
  update({ notAdded: [...state.notAdded, entry] });
}

export function send(sample, id, file) {
  const upload = { sample, id, file };
  kept.set(`${sample}/${id}`, file);
  update({ uploads: [...state.uploads, upload] });
  return inTurn(async () => {
    const path = `samples/${sample}/fields/${id}?${new URLSearchParams({ name: file.name })}`;
    const answer = await call("PUT", path, file).catch((error) => {
      // Otherwise the server's list has it as not arrived, which says enough.
      if (error.status && error.status !== 404) notAdded("", [], `${file.name}: ${error.message}`, sample);
    });
    if (answer && !answer.field.refusal) kept.delete(`${sample}/${id}`);
    const uploads = state.uploads.filter((other) => other !== upload);
    if (answer) takeSample(answer.sample, { uploads });
    else update({ uploads });
    if (state.page === "home" && !uploads.some((other) => other.sample === sample)) listSamples();
  });
}

export async function addPhotos(sample, files, held = 0) {
  const { photos_per_sample: most, upload_bytes: largest } = state.status;
  const [now, rest] = [files.slice(0, Math.max(0, most - held)), files.slice(Math.max(0, most - held))];
  if (rest.length) notAdded("", rest, `a sample holds at most ${most} photos`, sample);
  try {
    const listed = now.map(({ name, size }) => ({ name, size }));
    const answer = await call("POST", `samples/${sample}/expected`, { files: listed });
    now.forEach((file, n) => file.size <= largest && send(sample, answer.ids[n], file));
    takeSample(answer.sample);
  } catch (error) {
    notAdded("", now, error.message, sample);
  }
}

/** Each group becomes a sample of its own, as each folder does for `otsuseg count`. */
export async function newSamples(groups) {
  const made = [];
  for (const { name, files } of groups) {
    try {
      if (!files.length) throw new Error("there is no picture to count");
      made.push((await call("POST", "samples", name ? { name: name.slice(-200) } : {})).id);
      await addPhotos(made.at(-1), files);
    } catch (error) {
      notAdded(name, files, error.message);
    }
  }
  if (made.length) location.hash = groups.length === 1 ? `#/samples/${made[0]}` : "#/";
  if (state.page === "home") await listSamples();
}

/** Loose photos join the open sample. A folder may be another patient's, so it never does. */
export function addToOpenSample(groups) {
  const [{ name, files }] = groups;
  const loose = groups.length === 1 && !name && files.length;
  return loose ? addPhotos(state.sample.id, files, state.sample.fields.length) : newSamples(groups);
}

let total = 0;
watch(["uploads"], () => {
  const left = state.uploads.length;
  total = left && Math.max(total, left);
  $("progress").hidden = !left;
  $("progress-text").textContent = left ? `Analysing ${total - left + 1} of ${total}: ${state.uploads[0].file.name}` : "";
  $("progress-bar").value = left && (total - left + 0.3) / total;
});
