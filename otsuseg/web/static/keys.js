// The keyboard on a sample's page. Keys act on the cell that is shown, wherever the focus is.

import { labelSelected, undo } from "./changes.js";
import { $, narrow } from "./dom.js";
import { columns } from "./gallery.js";
import { moveInGallery, state, update } from "./state.js";
import { CHOICES } from "./words.js";
import { viewer } from "./workspace.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** On a layout without Latin letters, a key stands for the letter in its place. */
const letter = ({ key, code }) => (/^[ -~]$/.test(key) ? key.toUpperCase() : code.replace("Key", ""));

function action(event) {
  const { key, target, repeat, shiftKey } = event;
  if (letter(event) === "Z" && !event.altKey && !shiftKey) return !repeat && undo;
  if (event.ctrlKey || event.metaKey || event.altKey) return null;
  const choice = Object.keys(CHOICES).find((name) => CHOICES[name].key === letter(event));
  // A held key must not run through the gallery.
  if (choice) return () => repeat || labelSelected(choice);
  if (key === " " && target.closest(".look, #viewer")) return () => repeat || labelSelected();
  if (key in ARROWS && target === $("viewer") && viewer.field) {
    return () => update({ place: viewer.step(state.place, ...ARROWS[key].map((n) => n * (shiftKey ? 0.1 : 0.5))) });
  }
  if (key in ARROWS && !target.closest("select") && (state.place?.tile || key === "ArrowRight")) {
    return () => moveInGallery(ARROWS[key][0] + ARROWS[key][1] * columns());
  }
  const zoom = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[key];
  if (zoom && viewer.field) return () => viewer.zoom(zoom, state.place);
  return key === "0" && viewer.field && (() => viewer.fit());
}

addEventListener("keydown", (event) => {
  const act = state.page === "sample" && !event.target.closest("dialog, input") && action(event);
  if (!act) return;
  event.preventDefault();
  act();
  // The cell that the next key will label must be in sight.
  if (state.place && !narrow.matches) $("workspace").scrollIntoView({ block: "nearest" });
});
