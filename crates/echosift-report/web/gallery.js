// Fetches rows' pictures, those nearest the cursor first, and keeps the latest.

import { spectrogram } from "./card.js";
import { causeOf, element } from "./dom.js";

/** A browser opens six connections to a server. A verdict must find one free. */
const AT_ONCE = 3;
const KEPT = 600;

export class Gallery {
  /** @param {Media} media @param {(row: number) => Shape | null} boxOf */
  constructor(media, boxOf) {
    this.media = media;
    this.boxOf = boxOf;
    /** @type {CardStyle} */
    this.style = { large: false, axes: null };
    /** @type {Map<number, {coming: Promise<Look>, look?: Look, node?: HTMLElement}>} */
    this.held = new Map();
    /** @type {number[]} */
    this.waiting = [];
    this.busy = 0;
    /** Is told of each row whose picture has come. @type {(row: number) => void} */
    this.onready = () => {};
  }

  /** @param {Partial<CardStyle>} change */
  restyle(change) {
    this.style = { ...this.style, ...change };
    this.held.clear();
  }

  /** A row's look and spectrogram, or else a space of that size. @param {number} row */
  peek(row) {
    const { look, node } = this.held.get(row) ?? {};
    return { look, node: node ?? element("div", { class: "gram waiting" }, element("div", { class: "picture" })) };
  }

  /** @param {number} row */
  look(row) {
    const known = this.held.get(row);
    if (known) return known.coming;
    /** @type {NonNullable<ReturnType<Gallery["held"]["get"]>>} */
    const entry = { coming: this.media.look(row, this.style).catch((error) => ({ cells: [], fault: causeOf(error) })) };
    this.held.set(row, entry);
    if (this.held.size > KEPT) this.held.delete(this.held.keys().next().value ?? row);
    entry.coming.then((look) => {
      if (this.held.get(row) !== entry) return;
      Object.assign(entry, { look, node: spectrogram(look, this.boxOf(row), this.style.axes) });
      this.onready(row);
      // A row always has cells, so this was a failure to ask, which is worth another try.
      if (!look.cells.length) this.held.delete(row);
    });
    return entry.coming;
  }

  /** Fetches these rows in order, in place of any that still wait. @param {number[]} rows */
  want(rows) {
    for (const row of rows) {
      // The latest in the map are the last to be dropped.
      const entry = this.held.get(row);
      if (entry && this.held.delete(row)) this.held.set(row, entry);
    }
    this.waiting = rows.filter((row) => !this.held.has(row));
    while (this.busy < AT_ONCE && this.waiting.length) this.work();
  }

  async work() {
    this.busy++;
    for (let row = this.waiting.shift(); row !== undefined; row = this.waiting.shift()) await this.look(row);
    this.busy--;
  }
}
