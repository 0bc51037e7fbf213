// Dropped files, and the line of uploads with its progress bar.

import { $, sentence, warn } from "./dom.js";

// What systems and notebooks leave among photos, and notes that are plainly no picture.
const CLUTTER = /^(\..*|__MACOSX|@eaDir|Thumbs\.db|desktop\.ini|.*\.(txt|csv|json|xml|xmp|aae))$/i;

let line = Promise.resolve();
let [done, total] = [0, 0];

export const uploading = () => done < total;

export function pictures(files) {
  const kept = files.filter((file) => !CLUTTER.test(file.name));
  if (!kept.length) warn("There is no picture among those files.");
  return kept.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

/** Run `work` on each file in turn. One that fails is named, and the rest go on. */
export function eachInTurn(files, work) {
  total += files.length;
  let full = false;
  for (const [index, file] of files.entries()) {
    line = line.then(async () => {
      $("progress-text").textContent = `Analysing ${done + 1} of ${total}: ${file.name}`;
      $("progress-bar").value = (done + 0.3) / total;
      $("progress").hidden = false;
      try {
        if (!full) await work(file);
      } catch (error) {
        full = [401, 404, 429].includes(error.status);
        const rest = full && index + 1 < files.length ? ` and ${files.length - index - 1} more` : "";
        warn(`Not added: ${file.name}${rest}. ${sentence(error.message)}`);
      }
      if (++done === total) [done, total] = [0, 0];
      $("progress").hidden = !uploading();
    });
  }
  return line;
}

/** Pass what is dropped anywhere on the page to `receive`, as a list of {name, files}. */
export function onDrop(receive) {
  const show = (dragging) => document.body.classList.toggle("dragging", dragging);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    show(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", () => show(false));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    show(false);
    if (!event.dataTransfer.types.includes("Files")) return;
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    const files = [...event.dataTransfer.files];
    receive(entries.every(Boolean) ? await byFolder(entries) : [{ files }]);
  });
  addEventListener("beforeunload", (event) => uploading() && event.preventDefault());
}

/** The files in groups, one for each folder: two folders may be two patients. */
async function byFolder(entries, name) {
  const [files, groups] = [[], []];
  for (const entry of entries.filter((entry) => !CLUTTER.test(entry.name))) {
    if (entry.isFile) files.push(await new Promise((...ends) => entry.file(...ends)));
    else groups.push(...(await byFolder(await listing(entry), name ? `${name}/${entry.name}` : entry.name)));
  }
  return files.length ? [{ name, files }, ...groups] : groups;
}

async function listing(folder) {
  const [reader, entries] = [folder.createReader(), []];
  for (;;) {
    const more = await new Promise((...ends) => reader.readEntries(...ends));
    if (!more.length) return entries;
    entries.push(...more);
  }
}
