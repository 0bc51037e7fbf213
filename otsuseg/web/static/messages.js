// Problems, each shown until it is dismissed. They have a place of their own, and cover nothing.

import { $, button, html, sentence } from "./dom.js";
import { state, update, warn, watch } from "./state.js";

watch(["messages"], () => {
  const dismiss = (text) => update({ messages: state.messages.filter((other) => other !== text) });
  $("alerts").replaceChildren(...state.messages.toReversed().map((text) =>
    html("div", {}, html("span", {}, text), button("Dismiss", () => dismiss(text)))));
});

addEventListener("unhandledrejection", (event) => warn(sentence(event.reason.message)));
new ResizeObserver(() => document.documentElement.style.setProperty("--dock", `${$("dock").offsetHeight}px`)).observe($("dock"));
