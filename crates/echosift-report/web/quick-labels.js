// The labels on the keys 1 to 9. Once a key has a label, it keeps it.

import { button, byId, element, fill } from "./dom.js";
import { keys } from "./keys.js";

const KEYS = 9;
/** A model's ways of giving no class. */
const NO_CLASS = ["", "unknown", "background"];

export class QuickLabels {
  /** @param {Backend} backend @param {import("./rows.js").Rows} rows @param {(label: string, byMouse: boolean) => void} use */
  constructor(backend, rows, use) {
    this.backend = backend;
    this.rows = rows;
    this.use = use;
    const counts = new Uint32Array(rows.labels.length);
    for (const label of rows.firstLabel) counts[label]++;
    /** The table's own labels, from the commonest down. */
    this.own = [...counts.keys()].sort((a, b) => counts[b] - counts[a]).map((number) => rows.labels[number]);
    /** @type {string[]} */
    this.labels = [];
    for (let key = 1; key <= KEYS; key++) keys[key] = () => this.labels[key - 1] && use(this.labels[key - 1], false);
  }

  /** Every label in use, those with a key first. */
  all() {
    return [...new Set([...this.labels, ...this.own, ...this.rows.labels])].filter(
      (label) => !NO_CLASS.includes(label),
    );
  }

  /** Takes the keys that are `stored`, and gives free ones to new labels. They are stored once a verdict is. @param {string[]} stored @param {boolean} isUsed */
  update(stored, isUsed) {
    const shown = this.labels.join("\n");
    if (stored.length) this.labels = stored;
    if (this.labels.length < KEYS) this.labels = this.all().slice(0, KEYS);
    // If this fails, so does the next verdict, which says why.
    if (isUsed && this.labels.length > stored.length) this.backend.setKeys(this.labels).catch(() => {});
    if (shown === this.labels.join("\n")) return;
    const chips = this.labels.map((label, at) =>
      fill(
        button("", "", () => this.use(label, true), "Accept with this label"),
        {},
        element("kbd", {}, String(at + 1)),
        ` ${label}`,
      ),
    );
    fill(byId("quick-labels"), {}, chips);
  }
}
