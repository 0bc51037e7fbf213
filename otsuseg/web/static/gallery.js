// The cells that a person should look at, the one most worth it first.

import { label } from "./changes.js";
import { $, arrange, button, html, narrow } from "./dom.js";
import { fieldPath, galleryCells, selectTile, state, tileKey, watch } from "./state.js";
import { openSheet } from "./workspace.js";
import { LABELS, describe, nameOf } from "./words.js";

let tiles = new Map();

export const closeUp = (cell) => `api/${fieldPath(cell.field)}/cells/${cell.number}/picture.jpg`;
export const columns = () => getComputedStyle($("gallery")).gridTemplateColumns.split(" ").length;

function newTile(cell) {
  const picture = html("img", { loading: "lazy", src: closeUp(cell), alt: "" });
  const look = html("button", { class: "look" }, picture, html("span", { class: "caption" }));
  look.onfocus = () => state.place?.tile === tileKey(cell) || selectTile(cell);
  look.onclick = () => {
    selectTile(cell);
    if (narrow.matches) openSheet();
  };
  const choices = Object.entries(LABELS).map(([choice, { key, name }]) =>
    button(key, () => (selectTile(cell), label(cell, choice)),
      { tabindex: -1, title: name, "aria-label": name, "data-label": choice }));
  return html("div", {}, look, html("div", { class: "choices" }, ...choices));
}

function drawTile(tile, cell, selected, isTabStop) {
  const look = tile.firstChild;
  look.tabIndex = isTabStop ? 0 : -1;
  tile.className = `tile ${cell.label}${selected ? " selected" : ""}`;
  const title = `Cell ${cell.number}: ${describe(cell)}`;
  if (look.title === title) return;
  look.ariaLabel = look.title = title;
  look.lastChild.replaceChildren(html("span", {}, nameOf(cell)), html("small", {}, cell.reviewed ? "✓" : ""));
  for (const choice of tile.lastChild.children) choice.ariaPressed = choice.dataset.label === cell.label;
}

watch(["sample", "pending", "place"], () => {
  const [earlier, cells, selected] = [tiles, galleryCells(), state.place?.tile];
  tiles = new Map();
  for (const cell of cells) {
    const [key, id] = [tileKey(cell), `${state.sample.id} ${tileKey(cell)}`];
    tiles.set(id, earlier.get(id) ?? newTile(cell));
    // The gallery is one stop for Tab; arrows move within it.
    drawTile(tiles.get(id), cell, key === selected, key === (selected ?? state.order[0]));
  }
  arrange($("gallery"), [...tiles.values()]);
  $("looked-at").textContent = `${cells.filter((cell) => cell.reviewed).length} of ${cells.length} checked`;
});

watch(["place"], () => {
  const look = $("gallery").querySelector(".selected .look");
  if (!look || $("gallery").querySelector(".selected").contains(document.activeElement)) return;
  if (!state.sheet) look.focus({ preventScroll: true });
  look.parentNode.scrollIntoView({ block: "nearest" });
});
