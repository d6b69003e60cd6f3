// The kinds of sound in a table, each with its count and examples, and a verdict for all of it.

import { button, byId, causeOf, element, fieldById, fill, press } from "./dom.js";
import { VERDICTS } from "./rows.js";
import { duration, hertz, line, plural, whole } from "./words.js";

const EXAMPLES = 4;
const MOST_KINDS = 100;
/** The rows that a kind's usual length and band are taken from. */
const SAMPLED = 200;

/** So many of a list, evenly spread from its first. @param {number[]} list @param {number} count */
export const spreadOver = (list, count) =>
  list.length <= count ? list : Array.from({ length: count }, (_, at) => list[Math.floor((at * list.length) / count)]);

/** The value below which a `share` of them lie. @param {number[]} values @param {number} share */
export const quantile = (values, share) =>
  values
    .filter((value) => !Number.isNaN(value))
    .sort((a, b) => a - b)
    .find((_, at, all) => at + 1 >= share * all.length) ?? NaN;

export class Kinds {
  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
    this.isShown = false;
    this.isSorting = false;
    byId("tabs").hidden = !app.rows.count || !(this.exist() || app.likeness);
    byId("sorting").hidden = !app.likeness;
    byId("show-kinds").onclick = () => this.show(true);
    byId("show-events").onclick = () => this.show(false);
    byId("sorting").onsubmit = (event) => {
      event.preventDefault();
      this.sort(fieldById("kind-count").valueAsNumber || null);
    };
  }

  exist() {
    return this.app.rows.kind.some(Boolean);
  }

  /** Shows the kinds, or else the events. @param {boolean} isShown */
  show(isShown) {
    this.isShown = isShown;
    document.body.classList.toggle("kinds", isShown);
    press("show-kinds", isShown);
    press("show-events", !isShown);
    this.app.player.stop();
    if (!isShown) {
      byId("kind-list").replaceChildren();
      this.app.deck.drawPage();
      this.app.drawCharts();
    } else if (this.exist()) this.draw();
    else this.sort(null);
  }

  /** Has the server sort the rows into so many kinds, or as many as it finds. @param {number | null} count */
  async sort(count) {
    const { rows, likeness, filters } = this.app;
    if (!likeness || this.isSorting) return;
    this.isSorting = true;
    fill(
      byId("kind-list"),
      {},
      element("p", { class: "panel quiet" }, "Sorting the sounds into kinds… The events can be reviewed meanwhile."),
    );
    try {
      rows.kind.fill(0).set(await likeness.kinds(count));
      filters.listKinds();
      if (this.isShown) this.draw();
      else this.app.deck.drawPage();
    } catch (error) {
      fill(byId("kind-list"), {}, element("p", { class: "panel quiet" }, `No kinds: ${causeOf(error)}.`));
    }
    this.isSorting = false;
  }

  draw() {
    const { rows, gallery } = this.app;
    /** @type {Map<number, number[]>} */
    const kinds = new Map();
    for (const row of rows.where((row) => rows.kind[row])) {
      if (!kinds.get(rows.kind[row])?.push(row)) kinds.set(rows.kind[row], [row]);
    }
    /** @param {number[]} own */
    const middleRank = (own) => rows.rank[own[own.length >> 1]];
    const shown = [...kinds].sort(([, a], [, b]) => middleRank(a) - middleRank(b)).slice(0, MOST_KINDS);
    const pictured = this.app.backend.file?.pictured;
    // From the best score to the worst, so that a verdict on all has seen more than the clearest.
    const examples = shown.map(([, own]) =>
      spreadOver(pictured ? own.filter((row) => pictured.has(row)) : own, EXAMPLES),
    );
    const without = rows.where((row) => !rows.kind[row]).length;
    byId("kinds-summary").textContent = line(
      plural(kinds.size, "kind") + (rows.table.ranked_by ? ", those that score highest first" : ""),
      kinds.size > MOST_KINDS && `the first ${MOST_KINDS} are shown`,
      without && `${plural(without, "row")} of no kind`,
    );
    fill(
      byId("kind-list"),
      {},
      shown.map(([kind, own], at) => this.panel(kind, own, examples[at])),
    );
    gallery.want(examples.flat());
  }

  /** Puts in a picture that has come. @param {number} row */
  redraw(row) {
    byId("kind-list").querySelector(`[data-row="${row}"]`)?.replaceChildren(this.app.gallery.peek(row).node);
  }

  /** @param {number} kind @param {number[]} own @param {number[]} examples */
  panel(kind, own, examples) {
    const { app } = this;
    const { rows } = app;
    const sample = spreadOver(own, SAMPLED);
    /** @param {(row: number) => number} value */
    const median = (value) => quantile(sample.map(value), 0.5);
    const [low, high] = [rows.low, rows.high].map((edges) => median((row) => edges[row]));
    const labels = [...new Set(own.map((row) => rows.labelOf(row)))].filter(Boolean);
    const counts = rows.tally(own);
    const tally = counts.map(
      (count, at) => at > 0 && count > 0 && element("span", { class: VERDICTS[at] }, `${whole(count)} ${VERDICTS[at]}`),
    );
    /** @param {number} row */
    const example = (row) =>
      element(
        "div",
        { "data-row": row, class: VERDICTS[rows.verdict[row]], onclick: () => app.deck.play(row) },
        app.gallery.peek(row).node,
      );
    return element(
      "section",
      { class: `panel kind ${counts[0] ? "" : "done"}`, "data-kind": kind },
      element(
        "header",
        {},
        element("h2", {}, `Kind ${kind}`),
        element("b", {}, plural(own.length, "event")),
        element(
          "span",
          { class: "quiet" },
          line(
            duration(median((row) => rows.end[row] - rows.start[row])),
            high > 0 && hertz(low || 0, high),
            labels.slice(0, 3).join(", "),
          ),
        ),
        element("span", { class: "tally" }, tally),
        element(
          "span",
          { class: "buttons" },
          button("open", "Open", () => app.showKind(kind), "List its events"),
          button("relabel", "Label all", () => app.askLabelFor(own)),
          button("accept", "Accept all", () => app.decideAll(own, "accepted")),
          button("reject", "Reject all", () => app.decideAll(own, "rejected")),
        ),
      ),
      element("div", { class: "examples" }, examples.map(example)),
    );
  }
}
