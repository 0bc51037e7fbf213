// Building the page. Text always enters as text, never as markup.

export const $ = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Show a problem until it is dismissed. */
export function warn(message) {
  const dismiss = html("button", { onclick: () => box.remove() }, "Dismiss");
  const box = html("div", { class: "card" }, html("span", {}, message), dismiss);
  $("alerts").replaceChildren(...[...$("alerts").children].slice(-2), box);
}

/** Open the file chooser, and pass what was chosen to `receive`. */
export function chooseFiles(receive) {
  $("picker").onchange = () => {
    const files = [...$("picker").files];
    $("picker").value = "";
    receive(files);
  };
  $("picker").click();
}
