// The questions that a page asks, and the large pictures that it shows.

import { button, byId, causeOf, element, fieldById, fill, within } from "./dom.js";

/** @param {string} id */
function dialog(id) {
  const node = /** @type {HTMLDialogElement} */ (byId(id));
  within(node, ".cancel").onclick = () => node.close();
  node.onmousedown = ({ target }) => target === node && node.close();
  return node;
}

/**
 * Asks for a line of text, and gives it to `use` unless the reviewer cancels.
 * @param {{question: string, verb: string, value?: string, placeholder?: string, choices?: string[]}} asked
 * @param {(text: string) => unknown} use
 */
export function askText({ question, verb, value = "", placeholder = "", choices = [] }, use) {
  const [node, field] = [dialog("ask"), fieldById("answer")];
  /** @param {string} text */
  const answer = (text) => {
    node.close();
    field.blur();
    use(text);
  };
  byId("question").textContent = question;
  within(node, ".primary").textContent = verb;
  fill(
    byId("suggestions"),
    {},
    choices.slice(0, 1000).map((choice) => new Option(choice, choice)),
  );
  fill(
    byId("choices"),
    {},
    choices.slice(0, 12).map((choice) => button("", choice, () => answer(choice))),
  );
  Object.assign(field, { value, placeholder });
  within(node, "form").onsubmit = (event) => {
    event.preventDefault();
    answer(field.value.trim());
  };
  node.showModal();
  field.focus();
}

/** Shows a row's LOFAR and DEMON pictures. @param {string} heading @param {(kind: LinesKind) => Promise<string>} draw */
export function showLines(heading, draw) {
  const node = dialog("lines");
  /** @param {LinesKind} kind */
  const figure = (kind) => {
    const [name, holder] = [kind.toUpperCase(), element("div", {}, "Drawing…")];
    draw(kind).then(
      (picture) => fill(holder, {}, element("img", { alt: name, src: `data:image/svg+xml;base64,${picture}` })),
      (error) => fill(holder, {}, `No ${name}: ${causeOf(error)}.`),
    );
    return holder;
  };
  within(node, "h2").textContent = heading;
  fill(within(node, ".figures"), {}, figure("lofar"), figure("demon"));
  node.showModal();
}
