// Signing in, and moving between pages.

import { call, example, line } from "./api.js";
import { checkCells } from "./cells.js";
import { inOrder } from "./changes.js";
import { $, sentence } from "./dom.js";
import "./downloads.js";
import "./inspector.js";
import "./keys.js";
import "./left_out.js";
import { listSamples } from "./list.js";
import "./messages.js";
import { chooseFiles, onDrop } from "./picking.js";
import "./settings.js";
import { openSample, state, update, warn, watch } from "./state.js";
import "./taps.js";
import "./teach.js";
import { addToOpenSample, newSamples } from "./uploads.js";

const EXAMPLE = "Drawn example";

watch(["page"], () => {
  const { page } = state;
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== page;
  $("nav-cells").ariaCurrent = page === "cells" ? "page" : null;
  $("nav-samples").ariaCurrent = ["home", "sample"].includes(page) ? "page" : null;
  $(page).querySelector("h1").focus();
});
watch(["status"], () => {
  $("storage").textContent = state.status.storage;
  $("about").textContent = `otsuseg ${state.status.version}, model ${state.status.model}.`;
  $("own-only").hidden = state.status.owner;
});

async function signIn(token) {
  try {
    update({ status: await call("GET", "status", undefined, token ? { Authorization: `Bearer ${token}` } : {}) });
    return true;
  } catch (error) {
    if (error.status !== 401) throw error;
    if (token) warn(sentence(error.message));
    update({ page: "sign-in" });
    return false;
  }
}

async function route(token) {
  if (location.hash.startsWith("#token=")) {
    token = decodeURIComponent(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/");
  }
  const [, id, sheet] = location.hash.match(/^#\/samples\/(\w+)(\/field)?$/) ?? [];
  if (id && state.page === "sample" && id === state.sample.id) return update({ sheet: Boolean(sheet) });
  if (state.sheet) update({ sheet: false });
  if (!(await signIn(token))) return;
  if (location.hash === "#/cells") return update({ page: "cells" });
  try {
    if (id) {
      history.replaceState(null, "", `#/samples/${id}`);
      openSample(await inOrder(() => call("GET", `samples/${id}`)));
      $("tool").value = "";
      return update({ page: "sample" });
    }
  } catch (error) {
    warn(sentence(error.message));
    history.replaceState(null, "", "#/");
  }
  await inOrder(listSamples);
  update({ page: "home" });
}

async function tryExample() {
  const earlier = state.samples.find(({ name }) => name === EXAMPLE);
  if (earlier) return (location.hash = `#/samples/${earlier.id}`);
  $("home-example").disabled = true;
  const drawn = Promise.all([1, 2, 3].map((seed) => example("field", seed, `drawn-${seed}.jpg`)));
  await drawn.then((files) => newSamples([{ name: EXAMPLE, files }])).finally(() => ($("home-example").disabled = false));
}

// One at a time, so that a slow page never opens over the one that was asked for after it.
const routing = line();
$("home-choose").onclick = () => chooseFiles(newSamples);
$("home-folder").onclick = () => chooseFiles(newSamples, { folder: true });
$("home-example").onclick = tryExample;
$("add-photos").onclick = () => chooseFiles(addToOpenSample);
$("sign-in-form").onsubmit = (event) => {
  event.preventDefault();
  const token = $("token").value;
  $("token").value = "";
  routing(() => route(token));
};
for (const closer of document.querySelectorAll("[data-close]")) closer.onclick = () => closer.closest("dialog").close();
onDrop((groups) => ({ cells: checkCells, sample: addToOpenSample, home: newSamples })[state.page]?.(groups));
addEventListener("hashchange", () => routing(() => route()));
routing(() => route());
