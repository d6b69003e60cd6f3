// The keyboard. It stays with the cards unless a field or a dialog is in use.

/** What each key does. A name is the key's own in lower case, after any `control+` and `shift+`. @type {Record<string, () => unknown>} */
export const keys = {};

/** A key that is held down may run through the cards, but must not judge them unseen. */
const REPEATS = /^(arrow.*|j|k|[,.[\]])$/;
const FIELD = "input:not([type=checkbox], [type=range]), select";

document.addEventListener("keydown", (event) => {
  const [key, target] = [event.key?.toLowerCase(), /** @type {HTMLElement} */ (event.target)];
  if (target.closest("dialog") || event.altKey) return;
  if (target.matches(FIELD)) {
    if (key === "escape" || key === "enter") target.blur();
    return;
  }
  // A control has the focus only if the keyboard gave it that.
  if ((key === " " || key === "enter") && target.matches("button, input, summary")) return;
  if (key?.startsWith("arrow") && target.matches("[type=range]")) return;
  const control = event.ctrlKey || event.metaKey ? "control+" : "";
  const action = (event.shiftKey && keys[`${control}shift+${key}`]) || keys[control + key];
  if (!action) return;
  event.preventDefault();
  if (event.repeat && !REPEATS.test(key)) return;
  target.blur();
  action();
});

const release = () => /** @type {HTMLElement | null} */ (document.activeElement)?.blur();

// What the pointer presses does not keep the keyboard, nor does it leave that with a field.
document.addEventListener(
  "click",
  (event) => {
    const target = /** @type {Element} */ (event.target);
    const isLabel = target.closest("label")?.querySelector(FIELD);
    if (event.detail > 0 && !isLabel && !target.closest(`${FIELD}, dialog`)) release();
  },
  true,
);
document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLElement && target.matches("select, [type=checkbox]")) release();
});
