// Files that a person chooses or drops, as groups of {name, files}: two folders may be two patients.

import { $ } from "./dom.js";

// What systems and notebooks leave among photos, and notes that are plainly no picture.
const CLUTTER = /^(\..*|__MACOSX|@eaDir|Thumbs\.db|desktop\.ini|.*\.(txt|csv|json|xml|xmp|aae))$/i;

const pictures = (files) =>
  files.filter((file) => !CLUTTER.test(file.name)).sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));

export function chooseFiles(receive, { folder = false } = {}) {
  const picker = $(folder ? "folder-picker" : "picker");
  picker.onchange = () => {
    const groups = new Map(folder && picker.files.length ? [] : [[folder ? "The folder" : "", []]]);
    for (const file of picker.files) {
      const parts = file.webkitRelativePath.split("/").slice(0, -1);
      if (!parts.some((part) => CLUTTER.test(part))) groups.set(parts.join("/"), [...(groups.get(parts.join("/")) ?? []), file]);
    }
    picker.value = "";
    receive(withoutParents([...groups].map(([name, files]) => ({ name, files: pictures(files) }))));
  };
  picker.click();
}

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
    const entries = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => item.webkitGetAsEntry());
    const loose = [{ name: "", files: pictures([...event.dataTransfer.files]) }];
    receive(entries.every(Boolean) ? withoutParents(await byFolder(entries, "")) : loose);
  });
}

/** A folder without pictures is worth naming, unless it only holds other folders. */
const withoutParents = (groups) =>
  groups.filter(({ name, files }) => files.length || !groups.some((other) => other.name && other.name.startsWith(name && `${name}/`)))
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));

async function byFolder(entries, name) {
  const [files, groups] = [[], []];
  for (const entry of entries.filter((entry) => !CLUTTER.test(entry.name))) {
    if (entry.isFile) files.push(await new Promise((...ends) => entry.file(...ends)));
    else groups.push(...(await byFolder(await listing(entry), name ? `${name}/${entry.name}` : entry.name)));
  }
  return [{ name, files: pictures(files) }, ...groups];
}

async function listing(folder) {
  const [reader, entries] = [folder.createReader(), []];
  for (;;) {
    const more = await new Promise((...ends) => reader.readEntries(...ends));
    if (!more.length) return entries;
    entries.push(...more);
  }
}
