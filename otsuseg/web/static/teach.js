// The Teach button: learn from the reviewed cells, show before and after, and switch models.

import { call } from "./api.js";
import { inOrder, reload } from "./changes.js";
import { $, html, sentence } from "./dom.js";
import { listSamples } from "./list.js";
import { state, update, watch } from "./state.js";

const say = (...lines) => $("lesson").replaceChildren(...lines.map((line) => html("p", { class: line.startsWith(" ") ? "figure" : "" }, line)));

async function working(text, work) {
  $("use-taught").hidden = $("use-built-in").hidden = true;
  say(text);
  await inOrder(work).catch((error) => say(sentence(error.message)));
  $("use-built-in").hidden = !state.status.taught;
}

const use = (name) => working("Judging your samples again. Your corrections are kept…", async () => {
  await call("PUT", "model", { name });
  update({ status: await call("GET", "status") });
  await (state.page === "sample" ? reload() : listSamples());
  $("teaching").close();
});

function teach() {
  $("teaching").showModal();
  working("Learning from the cells that you have reviewed…", async () => {
    const lesson = await call("POST", "teach");
    const gained = lesson.learned || lesson.stages?.learned.length > 0;
    say(...lesson.lines, ...(gained ? [`The model is saved in ${lesson.out}.`] : []));
    $("use-taught").hidden = !gained;
    $("use-taught").onclick = () => use(lesson.name);
  });
}

for (const opener of document.querySelectorAll("[data-teach]")) {
  opener.onclick = teach;
  watch(["status"], () => (opener.hidden = !state.status.owner));
}
$("use-built-in").onclick = () => use(null);
