// The cells that a person should look at. A corrected cell keeps its place.

import { $, html } from "./dom.js";
import { LABELS, chance, describe, labelOfKey } from "./labels.js";

const GROUPS = {
  flagged: ["Flagged", "by probability of infection"],
  doubtful: ["Doubtful", "count as uninfected"],
  marked: ["Marked by you", "in the field"],
  set_aside: ["White cells", "check that none is a large parasite"],
};
const QUICK_LABELS = ["infected", "uninfected", "gametocyte"];

export class Gallery {
  #tiles = new Map();
  #groups = {};

  /** `picture(cell)` is an address; `visit(cell)` and `relabel(cell, label)` are actions. */
  constructor(actions) {
    this.actions = actions;
    for (const [group, [title, hint]] of Object.entries(GROUPS)) {
      const [count, tiles] = [html("span"), html("div", { class: "tiles" })];
      const section = html("div", { id: group }, html("h3", {}, title, count, " ", html("small", {}, hint)), tiles);
      this.#groups[group] = { section, count, tiles };
      $("gallery").append(section);
    }
    $("gallery").onkeydown = (event) => this.#key(event);
  }

  /** Tiles are kept between calls, so pictures load once and the focus stays. */
  show(cells) {
    const earlier = this.#tiles;
    this.#tiles = new Map();
    for (const cell of cells) {
      const url = this.actions.picture(cell);
      this.#tiles.set(url, this.#updated(earlier.get(url) ?? this.#newTile(url), cell));
    }
    for (const [url, tile] of earlier) if (!this.#tiles.has(url)) tile.remove();
    for (const [group, { section, count, tiles }] of Object.entries(this.#groups)) {
      const own = [...this.#tiles.values()].filter((tile) => tile.cell.group === group);
      let next = tiles.firstChild;
      for (const tile of own) {
        if (tile === next) next = next.nextSibling;
        else tiles.insertBefore(tile, next);
      }
      count.textContent = ` (${own.length})`;
      section.hidden = !own.length && group !== "flagged";
    }
    if (!$("gallery").querySelector('[tabindex="0"]')) this.#makeTabStop($("gallery").querySelector(".look"));
  }

  #newTile(url) {
    const look = html("button", { class: "look", tabindex: -1 },
      html("img", { loading: "lazy", src: url, alt: "" }), html("span", { class: "caption" }));
    look.onfocus = () => this.#makeTabStop(look);
    look.onclick = () => this.actions.visit(tile.cell);
    const choices = QUICK_LABELS.map((label) => {
      const { key, name } = LABELS[label];
      const onclick = () => this.actions.relabel(tile.cell, label);
      return html("button", { tabindex: -1, title: name, "aria-label": name, "data-label": label, onclick }, key);
    });
    const tile = html("div", {}, look, html("div", { class: "choices" }, ...choices));
    return tile;
  }

  #updated(tile, cell) {
    tile.cell = cell;
    tile.className = `tile ${cell.label}`;
    tile.firstChild.ariaLabel = tile.firstChild.title = `Cell ${cell.number}: ${describe(cell)}`;
    tile.querySelector(".caption").replaceChildren(
      html("span", {}, LABELS[cell.label].name), html("small", {}, cell.reviewed ? "✓" : chance(cell)));
    for (const choice of tile.lastChild.children) choice.ariaPressed = choice.dataset.label === cell.label;
    return tile;
  }

  /** The gallery is one stop for Tab; arrows move within it. */
  #makeTabStop(look) {
    $("gallery").querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    look?.setAttribute("tabindex", 0);
  }

  #key(event) {
    const [tile, label] = [event.target.closest(".tile"), labelOfKey(event)];
    if (!tile || event.altKey) return;
    const row = getComputedStyle(tile.parentNode).gridTemplateColumns.split(" ").length;
    const step = label ? 1 : { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -row, ArrowDown: row }[event.key];
    if (!step) return;
    event.preventDefault();
    if (label) this.actions.relabel(tile.cell, label);
    const all = [...$("gallery").querySelectorAll(".tile")];
    all[all.indexOf(tile) + step]?.firstChild.focus();
  }
}
