// A sample's settings. Only what the person changed is sent.

import { call } from "./api.js";
import { inOrder, reload } from "./changes.js";
import { $, sentence } from "./dom.js";
import { deleteSample } from "./list.js";
import { isUploading, samplePath, state, takeSample, update } from "./state.js";

const form = $("settings-form").elements;
const typed = () => ({
  name: form.name.value,
  red_cells_per_ul: form.red.value.trim() || null,
  diameter: form.diameter.value.trim() || null,
  culture: form.culture.checked,
});
let shown;

function fill() {
  const { summary, diameter, culture } = state.sample;
  form.name.value = summary.sample;
  form.red.value = summary.red_cells_per_ul_assumed ? "" : (summary.red_cells_per_ul ?? "");
  form.diameter.value = diameter ?? "";
  form.culture.checked = culture;
  shown = typed();
}

async function save() {
  const changed = Object.entries(typed()).filter(([key, value]) => value !== shown[key]);
  const seen = isUploading() ? {} : { revision: state.unsure ? -1 : state.sample.revision };
  try {
    takeSample(await call("PATCH", samplePath(), { ...Object.fromEntries(changed), ...seen }));
    $("settings").close();
  } catch (error) {
    $("settings-error").textContent = sentence(error.message);
    if (error.status !== 409) return;
    await reload();
    update({ unsure: false });
    fill();
  }
}

$("open-settings").onclick = () => {
  fill();
  $("settings-error").textContent = "";
  $("settings").showModal();
};
$("settings-form").onsubmit = (event) => {
  event.preventDefault();
  inOrder(save);
};
$("delete-sample").onclick = async () => {
  $("settings").close();
  if (await deleteSample(state.sample.id, state.sample.summary.sample)) location.hash = "#/";
};
