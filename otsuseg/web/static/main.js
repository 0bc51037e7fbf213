// Signing in, moving between pages, and the list of samples.

import { call, example, status } from "./api.js";
import { checkCells } from "./cells.js";
import { $, chooseFiles, counted, html, sentence, warn } from "./dom.js";
import { addPhotos, deleteSample, openSample } from "./sample.js";
import { onDrop, pictures } from "./uploads.js";

let page = null;

function showPage(name) {
  page = name;
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== name;
  $("nav-cells").ariaCurrent = name === "cells" ? "page" : null;
  $("nav-samples").ariaCurrent = ["home", "sample"].includes(name) ? "page" : null;
  $(name).querySelector("h1").focus();
}

async function signIn(token) {
  try {
    Object.assign(status, await call("GET", "status", undefined, token ? { Authorization: `Bearer ${token}` } : {}));
  } catch (error) {
    if (error.status !== 401) throw error;
    if (token) warn(sentence(error.message));
    showPage("sign-in");
    return false;
  }
  $("storage").textContent = status.storage;
  $("about").textContent = `otsuseg ${status.version}, model ${status.model}.`;
  return true;
}

async function route(token) {
  if (location.hash.startsWith("#token=")) {
    token = decodeURIComponent(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/");
  }
  if (!(await signIn(token))) return;
  const id = location.hash.match(/^#\/samples\/(\w+)$/)?.[1];
  if (location.hash === "#/cells") return showPage("cells");
  if (id) {
    try {
      await openSample(id);
      return showPage("sample");
    } catch (error) {
      warn(sentence(error.message));
      history.replaceState(null, "", "#/");
    }
  }
  await listSamples();
  showPage("home");
}

async function listSamples() {
  const { samples } = await call("GET", "samples");
  $("earlier").hidden = !samples.length;
  $("sample-list").replaceChildren(...samples.reverse().map(({ id, name, photos }) => {
    const remove = async () => (await deleteSample(id, name)) && listSamples();
    return html("li", {},
      html("a", { href: `#/samples/${id}` }, name),
      html("span", { class: "muted" }, counted(photos, "photo")),
      html("button", { "aria-label": `Delete ${name}`, onclick: remove }, "Delete"));
  }));
}

/** Each group becomes a sample of its own, as each folder does for `otsuseg count`. */
async function newSamples(groups) {
  const added = [];
  for (const { name, files } of groups.filter((group) => pictures(group.files).length)) {
    const { id } = await call("POST", "samples", name ? { name } : {});
    if (groups.length === 1) location.hash = `#/samples/${id}`;
    added.push(addPhotos(files, id).then(listSamples));
  }
  await Promise.all([listSamples(), ...added]);
}

$("home-choose").onclick = () => chooseFiles((files) => newSamples([{ files }]));
$("home-example").onclick = async () => {
  $("home-example").disabled = true;
  const drawn = [1, 2, 3].map((seed) => example("field", seed, `drawn-${seed}.jpg`));
  const files = await Promise.all(drawn).finally(() => ($("home-example").disabled = false));
  await newSamples([{ name: "Drawn example", files }]);
};
$("sign-in-form").onsubmit = (event) => {
  event.preventDefault();
  route($("token").value);
  $("token").value = "";
};
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
onDrop((groups) => {
  if (page === "sign-in") return;
  if (!groups.length) pictures([]);
  else if (page === "cells") checkCells(groups.flatMap((group) => group.files));
  else if (page === "sample" && groups.length === 1) addPhotos(groups[0].files);
  else if (page === "sample") warn("Each folder is a sample of its own: drop them on the list of samples.");
  else newSamples(groups);
});
// One at a time, so that a slow page never opens over the one that was asked for after it.
let routing = route();
addEventListener("hashchange", () => (routing = routing.then(() => route(), () => route())));
addEventListener("unhandledrejection", (event) => warn(sentence(event.reason.message)));
