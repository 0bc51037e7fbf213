// A card with one cell's verdict, pictures and text.

import { html, sentence } from "./dom.js";
import { state } from "./state.js";

const METHODS = { gradcam: "Grad-CAM", lime: "LIME", features: "Feature maps" };
const CAPTIONS = {
  gradcam: "Heat map: brighter counts more",
  lime: "LIME: brighter counts more",
  features: "First-layer feature maps",
};

/** A `card` for one cell, with its verdict. `explain(options)` asks the server, with or without a method. */
export async function explanationCard(name, explain) {
  const card = html("article", { class: "card explanation" });
  const fileName = html("span", { class: "name muted" }, name);

  async function change(method) {
    card.ariaBusy = true;
    try {
      show(await explain({ method }));
      card.querySelector("[aria-pressed=true]").focus();
    } catch (error) {
      card.append(html("p", { class: "notice" }, sentence(error.message)));
    }
    card.ariaBusy = false;
  }

  function show(result) {
    const panel = (key, caption) =>
      html("figure", {}, html("img", { src: result.pictures[key], alt: caption }),
        html("figcaption", { class: "muted", "aria-hidden": true }, caption));
    const choice = (method) =>
      html("button", { "aria-pressed": method === result.method, onclick: () => change(method) }, METHODS[method]);
    const infected = result.threshold !== null && result.label === result.target;
    card.replaceChildren(
      html("div", { class: "row" },
        html("h2", {}, result.page_label),
        html("span", { class: infected ? "badge warn" : "badge" },
          `${result.probability_text} probability${result.threshold === null ? "" : " of infection"}`),
        result.doubtful && html("span", { class: "badge" }, "Close call"),
        fileName),
      html("div", { class: "panels" },
        panel("picture", "Picture"), panel("outline", "Otsu outline"), panel("map", CAPTIONS[result.method])),
      html("p", {}, result.page_text),
      html("p", { class: "muted" }, result.reworded && "Worded by a language model from the measured facts."),
      html("div", { class: "row", role: "group", "aria-label": "Method" }, ...state.status.methods.map(choice)));
  }

  try {
    const result = await explain({});
    show(result);
    return { card, name, label: result.page_label, probability: result.probability, status: "ok" };
  } catch (error) {
    card.append(html("div", { class: "row" }, html("h2", {}, "No verdict"), fileName),
      html("p", { class: "notice" }, sentence(error.message)));
    return { card, name, label: "No verdict", probability: "", status: error.message };
  }
}
