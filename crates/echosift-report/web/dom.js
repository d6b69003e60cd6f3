// Elements, and the ways in which a page speaks. Users' text enters only as text nodes.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const fieldById = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {ParentNode} parent @param {string} selector */
export const within = (parent, selector) => /** @type {HTMLElement} */ (parent.querySelector(selector));

/**
 * Sets attributes and `on…` listeners, and gives a node the children that are not empty.
 * @template {Element} T
 * @param {T} node @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
export function fill(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? "" : String(value));
  }
  node.replaceChildren(.../** @type {(Node | string)[]} */ (children.flat().filter(Boolean)));
  return node;
}

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export const element = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, ...children);

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, ...children);

/**
 * A listener that takes a double click for one click. The second could land on what has moved under the pointer.
 * @param {() => unknown} action
 */
export const once = (action) => (/** @type {MouseEvent} */ event) => void (event.detail > 1 || action());

/** @param {string} kind @param {string} text @param {() => unknown} action */
export const button = (kind, text, action, title = "") =>
  element("button", { type: "button", class: kind, title: title || undefined, onclick: once(action) }, text);

/** Shows whether a button that switches something is on. @param {string} id @param {boolean} on */
export const press = (id, on) => byId(id).setAttribute("aria-pressed", String(on));

/** Adds a note under the heading, which opens to show its `items`. @param {string} text @param {string[]} items */
export function note(text, items = []) {
  const list = element(
    "ul",
    {},
    items.slice(0, 1000).map((item) => element("li", {}, item)),
  );
  byId("notes").append(
    items.length ? element("details", {}, element("summary", {}, text), list) : element("p", {}, text),
  );
}

let toastTimer = 0;

/** Says something for a moment. @param {string} text */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 2000 + 40 * text.length);
}

/** @param {unknown} error */
export const causeOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} base64 */
export function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

export const isNarrow = () => innerWidth <= 760;
