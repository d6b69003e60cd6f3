// The rows that the next verdict goes to all at once.

import { byId } from "./dom.js";
import { keys } from "./keys.js";
import { whole } from "./words.js";

export class Selection {
  /** @param {import("./deck.js").Deck} deck */
  constructor(deck) {
    this.deck = deck;
    /** @type {Set<number>} */
    this.rows = new Set();
    /** The row that was chosen last, from which a run is counted. */
    this.anchor = -1;
    keys.x = () => deck.row !== undefined && this.toggle(deck.row, false);
    keys["shift+x"] = () => deck.row !== undefined && this.toggle(deck.row, true);
    keys["control+a"] = byId("select-all").onclick = () => this.set(deck.rows);
    byId("select-page").onclick = () => this.set(deck.rows.slice(deck.first, deck.first + deck.pageSize));
    byId("select-none").onclick = () => this.set([]);
  }

  /** Selects a row or lets it go; or, as a `run`, selects all from the last one to it. @param {number} row @param {boolean} run */
  toggle(row, run) {
    const [from, to] = [this.anchor, row].map((it) => this.deck.rows.indexOf(it)).sort((a, b) => a - b);
    if (run && from >= 0) for (const between of this.deck.rows.slice(from, to + 1)) this.rows.add(between);
    else if (!this.rows.delete(row)) this.rows.add(row);
    this.anchor = row;
    this.show();
  }

  /** @param {number[]} rows */
  set(rows) {
    if (!rows.length && !this.rows.size) return;
    this.rows = new Set(rows);
    this.show();
  }

  show() {
    byId("selection").hidden = !this.rows.size;
    byId("selected").textContent = `${whole(this.rows.size)} selected`;
    this.deck.drawPage();
  }
}
