// Which rows are shown.

import { iso } from "./clock.js";
import { byId, fill } from "./dom.js";
import { VERDICTS } from "./rows.js";
import { short } from "./words.js";

/** A row is shown. Or it counts for the precision, which must not depend on scores or verdicts. */
export const [SHOWN, MEASURED] = [1, 2];
const MOST_CHOICES = 1000;

/** @typedef {(row: number) => unknown} Test */

export class Filters {
  /** @param {import("./rows.js").Rows} rows @param {() => void} onchange */
  constructor(rows, onchange) {
    this.rows = rows;
    this.form = /** @type {HTMLFormElement} */ (byId("filters"));
    for (const name of ["from", "to"]) {
      Object.assign(
        this.field(name),
        rows.clock.dated ? { type: "datetime-local", step: 1 } : { type: "number", placeholder: "seconds" },
      );
    }
    this.offer("lowScore", rows.table.ranked_by);
    this.offer("file", rows.fileNames.length > 1);
    fill(
      byId("files"),
      {},
      rows.fileNames.slice(0, MOST_CHOICES).map((name) => new Option(name, name)),
    );
    const channels = rows.table.columns.includes("channel") ? distinct(rows.channel) : [];
    this.choices(
      "channel",
      channels.map((channel) => [channel, channel ? String(channel) : "all together"]),
      2,
    );
    this.listKinds();
    this.listLabels();
    this.form.oninput = onchange;
    this.form.onsubmit = (event) => event.preventDefault();
    // The fields take their first values only after this event.
    this.form.onreset = () => setTimeout(onchange);
  }

  /** @param {string} name */
  field(name) {
    return /** @type {HTMLInputElement} */ (this.form.elements.namedItem(name));
  }

  /** Shows a field only if it is of use. @param {string} name @param {unknown} isUseful */
  offer(name, isUseful) {
    /** @type {HTMLElement} */ (this.field(name).closest("label")).hidden = !isUseful;
  }

  /** Fills a list, which is shown if it has the `least` choices. @param {string} name @param {[number, string][]} choices @param {number} least */
  choices(name, choices, least) {
    const [field, chosen] = [this.field(name), this.field(name).value];
    fill(
      field,
      {},
      new Option("any", ""),
      choices.slice(0, MOST_CHOICES).map(([value, text]) => new Option(text, String(value))),
    );
    field.value = choices.some(([value]) => String(value) === chosen) ? chosen : "";
    this.offer(name, choices.length >= least);
  }

  listKinds() {
    this.choices(
      "kind",
      distinct(this.rows.kind)
        .filter(Boolean)
        .map((kind) => [kind, `kind ${kind}`]),
      1,
    );
  }

  listLabels() {
    this.choices(
      "label",
      this.rows.labels.map((label, number) => [number, label || "none"]),
      2,
    );
  }

  /** The ends that two fields give. A date is read in the page's zone. @param {string} low @param {string} high @returns {Span} */
  range(low, high) {
    /** @param {HTMLInputElement} field @param {number} otherwise */
    const read = ({ value, type, valueAsNumber }, otherwise) => {
      if (!value) return otherwise;
      return type === "number" ? valueAsNumber : this.rows.clock.universal(valueAsNumber / 1000);
    };
    return [read(this.field(low), -Infinity), read(this.field(high), Infinity)];
  }

  /** Puts a span of time, or none, into the fields. @param {Span | null} span */
  setTimes(span) {
    const { clock } = this.rows;
    /** @param {number} time */
    const spell = (time) => (clock.dated ? iso(clock.local(time)).slice(0, 19) : short(time, 7));
    const [from, to] = span && clock.dated ? [Math.floor(span[0]), Math.ceil(span[1])] : (span ?? []);
    this.field("from").value = from === undefined ? "" : spell(from);
    this.field("to").value = to === undefined ? "" : spell(to);
  }

  /** For each recording, whether its name holds what was typed. */
  recordings() {
    const text = this.field("file").value.trim().toLowerCase();
    return this.rows.table.names.map((name) => name.toLowerCase().replaceAll("\\", "/").includes(text));
  }

  /** For each row, `SHOWN` and `MEASURED` if it is. A band need only overlap the one asked for. */
  marks() {
    const { rows } = this;
    const marks = new Uint8Array(rows.count).fill(SHOWN | MEASURED);
    /** @param {number} mark @param {Test} holds */
    const keep = (mark, holds) => {
      for (let row = 0; row < rows.count; row++) if (marks[row] & mark && !holds(row)) marks[row] &= ~mark;
    };
    /** @param {number} mark @param {string} from @param {string} to @param {(low: number, high: number) => Test} test */
    const ranged = (mark, from, to, test) => {
      const [low, high] = this.range(from, to);
      if (low > -Infinity || high < Infinity) keep(mark, test(low, high));
    };
    /** @param {number} mark @param {string} name @param {(value: string) => Test} test */
    const chosen = (mark, name, test) => this.field(name).value && keep(mark, test(this.field(name).value));
    /** @param {Uint32Array} column @returns {(value: string) => Test} */
    const equals = (column) => (value) => (row) => column[row] === +value;
    const both = SHOWN | MEASURED;
    if (rows.deleted.includes(1)) keep(both, (row) => !rows.deleted[row]);
    ranged(SHOWN, "lowScore", "highScore", (low, high) => (row) => rows.score[row] >= low && rows.score[row] <= high);
    ranged(both, "from", "to", (low, high) => (row) => rows.time[row] >= low && rows.time[row] < high);
    ranged(both, "lowHz", "highHz", (low, high) => (row) => !(rows.high[row] < low || rows.low[row] > high));
    ranged(both, "shortest", "longest", (low, high) => (row) => {
      const seconds = Math.round(1e9 * (rows.end[row] - rows.start[row])) / 1e9;
      return seconds >= low && seconds <= high;
    });
    const recordings = this.recordings();
    chosen(both, "file", () => (row) => recordings[rows.recording[row]]);
    chosen(both, "channel", equals(rows.channel));
    chosen(both, "kind", equals(rows.kind));
    chosen(SHOWN, "label", equals(rows.label));
    // A row that was given another label is a miss of its first, and must stay in that one's precision.
    chosen(MEASURED, "label", (value) => (row) => (rows.nearest[row] || rows.firstLabel[row]) === +value);
    chosen(SHOWN, "verdict", (value) => {
      if (value === "bulk") return (row) => rows.bulk[row];
      return value === "noted" ? (row) => rows.notes.has(row) : (row) => VERDICTS[rows.verdict[row]] === value;
    });
    return marks;
  }
}

/** The values in a column, in rising order. @param {Uint32Array} column */
function distinct(column) {
  const values = new Set(column.subarray(0, 1));
  for (let row = 1; row < column.length; row++) if (column[row] !== column[row - 1]) values.add(column[row]);
  return [...values].sort((a, b) => a - b);
}
