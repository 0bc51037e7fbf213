// The selected cell, large, with every label that it can be given.

import { call } from "./api.js";
import { labelSelected } from "./changes.js";
import { $, button, html } from "./dom.js";
import { explanationCard } from "./explanation.js";
import { closeUp } from "./gallery.js";
import { fieldPath, selectedCell, shownField, state, watch } from "./state.js";
import { CHOICES, describe } from "./words.js";

async function showWhy() {
  const { number } = selectedCell();
  const path = `${fieldPath()}/cells/${number}/explanation`;
  const waiting = html("p", {}, "Working…");
  $("why-content").replaceChildren(waiting);
  $("why").showModal();
  const explain = (options) => call("GET", `${path}?${new URLSearchParams(options)}`);
  waiting.replaceWith((await explanationCard(`Cell ${number}`, explain)).card);
}

// A label moves on to the next cell, which the second half of a double tap has not seen.
const TIME_TO_LOOK_MS = 350;
let pressed = -Infinity;

function press({ timeStamp }, choice) {
  if (state.place?.tile && timeStamp - pressed < TIME_TO_LOOK_MS) return;
  pressed = timeStamp;
  labelSelected(choice);
}

const choices = Object.entries(CHOICES).map(([choice, { key, name }]) =>
  html("button", { "data-label": choice, onclick: (event) => press(event, choice) }, name, html("kbd", {}, key)));
$("label-buttons").append(...choices, button("Why?", showWhy, { id: "ask-why" }));

watch(["sample", "pending", "place", "field"], () => {
  const [cell, free] = [selectedCell(), state.place && shownField()];
  $("selection").textContent = cell
    ? `Cell ${cell.number}: ${describe(cell)}`
    : free ? "No cell was found here. Choose a label to add one." : "Select a cell to correct it, or a missed one to add it.";
  const src = cell ? `${closeUp(cell)}?x=${cell.x}` : null;
  // A new element, or the last cell would stay in view while this one loads.
  if ($("close-up").firstChild?.getAttribute("src") !== src) $("close-up").replaceChildren(...(src ? [html("img", { src, alt: "The selected cell" })] : []));
  for (const choice of choices) {
    choice.disabled = !cell && (!free || choice.dataset.label === "debris");
    choice.ariaPressed = [cell?.label, cell?.stage].includes(choice.dataset.label);
  }
  $("ask-why").disabled = !cell;
});
