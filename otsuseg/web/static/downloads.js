// The Download menu. Files are fetched first, so that a failure gets a message.

import { request } from "./api.js";
import { inOrder } from "./changes.js";
import { $, save, sentence } from "./dom.js";
import { fieldPath, samplePath, state, usableFields, warn, watch } from "./state.js";

const menu = $("download-menu");

async function download(path, name) {
  await inOrder(() => {}); // Labels that are still being saved belong in the file.
  try {
    save(await (await request("GET", path)).blob(), name);
  } catch (error) {
    warn(`${name} was not downloaded. ${sentence(error.message)}`);
  }
}

for (const item of menu.querySelectorAll("[data-file]")) {
  const { file } = item.dataset;
  item.onclick = () => download(`${samplePath()}/${file}`, `${state.sample.summary.sample} ${file}`);
}
$("download-marked").onclick = () => {
  const { name } = usableFields().find((field) => field.id === state.fieldId);
  download(`${fieldPath()}/marked.jpg`, `${state.sample.summary.sample} ${name.replace(/\.\w+$/, "")}.jpg`);
};
watch(["fieldId", "sample"], () => ($("download-marked").hidden = state.fieldId === null));
addEventListener("click", ({ target }) => target.closest("#download-menu summary") || (menu.open = false));
menu.onkeydown = ({ key }) => void (key === "Escape" && (menu.open = false));
