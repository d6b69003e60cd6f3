// The table: a column of numbers for each thing that the page filters or counts, and its edits.

import { Clock } from "./clock.js";
import { shortNames } from "./words.js";

/** @type {Verdict[]} */
export const VERDICTS = ["open", "accepted", "rejected", "unsure"];
export const [OPEN, ACCEPTED, REJECTED, UNSURE] = VERDICTS.keys();

/** @param {number} value */
const orNull = (value) => (Number.isNaN(value) ? null : value);

export class Rows {
  /** @param {Backend} backend */
  static async load(backend) {
    const { table } = backend;
    const buffers = await Promise.all(table.columns.map((name) => backend.column(name)));
    return new Rows(table, new Map(table.columns.map((name, at) => [name, buffers[at]])));
  }

  /** @param {Table} table @param {Map<string, ArrayBuffer>} buffers */
  constructor(table, buffers) {
    /** @param {string} name @param {number} size */
    const bytes = (name, size) => buffers.get(name) ?? new ArrayBuffer(size * table.count);
    this.table = table;
    this.count = table.count;
    this.clock = new Clock(table);
    this.fileNames = shortNames(table.names);
    // NaN or 0 is an empty cell.
    this.start = new Float64Array(bytes("start", 8));
    this.end = new Float64Array(bytes("end", 8));
    this.low = new Float64Array(bytes("low", 8));
    this.high = new Float64Array(bytes("high", 8));
    this.score = new Float64Array(bytes("score", 8));
    this.time = new Float64Array(bytes("time", 8));
    this.recording = new Uint32Array(bytes("recording", 4));
    this.channel = new Uint32Array(bytes("channel", 4));
    this.label = new Uint32Array(bytes("label", 4));
    this.nearest = new Uint32Array(bytes("nearest", 4));
    this.kind = new Uint32Array(bytes("kind", 4));
    this.verdict = new Uint8Array(bytes("verdict", 1));
    this.bulk = new Uint8Array(bytes("bulk", 1));
    /** Whether a summary leaves it out, since it lies outside the effort. */
    this.outside = new Uint8Array(bytes("outside", 1));
    this.deleted = new Uint8Array(this.count);
    /** The label that it had when the table was opened. */
    this.firstLabel = this.label.slice();
    /** The rows from the highest score down, and each one's place among them. */
    this.ranking = new Uint32Array(bytes("ranking", 4));
    this.rank = new Uint32Array(this.count);
    for (let rank = 0; rank < this.count; rank++) this.rank[this.ranking[rank]] = rank;
    this.labels = [...table.labels];
    this.labelNumbers = new Map(this.labels.map((label, number) => [label, number]));
    this.notes = new Map(Object.entries(table.notes).map(([row, text]) => [+row, text]));
  }

  /** @param {number} row */
  labelOf(row) {
    return this.labels[this.label[row]];
  }

  /** @param {number} row @returns {Shape} */
  shapeOf(row) {
    return { start: this.start[row], end: this.end[row], low: orNull(this.low[row]), high: orNull(this.high[row]) };
  }

  /** Whether a reviewer gave it another class than the model did. @param {number} row */
  isCorrected(row) {
    const [label, nearest] = [this.label[row], this.nearest[row]];
    return nearest > 0 && label > 0 && label !== nearest && !["unknown", "background"].includes(this.labels[label]);
  }

  /** The rows that are not deleted and pass a test, best first. @param {(row: number) => unknown} holds */
  where(holds) {
    const found = [];
    for (let rank = 0; rank < this.count; rank++) {
      const row = this.ranking[rank];
      if (!this.deleted[row] && holds(row)) found.push(row);
    }
    return found;
  }

  /** How many of some rows, or of all, have each verdict. @param {number[]} [rows] */
  tally(rows) {
    const counts = [0, 0, 0, 0];
    for (let at = 0, count = rows?.length ?? this.count; at < count; at++) {
      const row = rows ? rows[at] : at;
      counts[this.verdict[row]] += 1 - this.deleted[row];
    }
    return counts;
  }

  /** Makes an edit, and gives those that take it back. @param {Edit} edit @returns {Edit[]} */
  apply(edit) {
    if (edit.add) this.append(edit.add);
    const back = edit.add ? [{ rows: edit.rows, deleted: true }] : this.before(edit);
    const { verdict, bulk, label, note, shape, deleted } = edit;
    if (label !== undefined && !this.labelNumbers.has(label)) this.labelNumbers.set(label, this.labels.push(label) - 1);
    for (const row of edit.rows) {
      if (verdict) this.verdict[row] = VERDICTS.indexOf(verdict);
      if (bulk !== undefined) this.bulk[row] = +bulk;
      if (label !== undefined) this.label[row] = this.labelNumbers.get(label) ?? 0;
      if (note) this.notes.set(row, note);
      if (note === "") this.notes.delete(row);
      if (deleted !== undefined) this.deleted[row] = +deleted;
      if (!shape) continue;
      this.time[row] += shape.start - this.start[row];
      [this.start[row], this.end[row]] = [shape.start, shape.end];
      [this.low[row], this.high[row]] = [shape.low ?? NaN, shape.high ?? NaN];
    }
    return back;
  }

  /** Edits that would set again what `edit` is about to change. Rows that are alike share one. @param {Edit} edit */
  before(edit) {
    /** @type {Map<number, Edit>} */
    const groups = new Map();
    const isOwn = edit.note !== undefined || edit.shape;
    for (const row of edit.rows) {
      const key = isOwn ? row : 16 * this.label[row] + 4 * this.verdict[row] + 2 * this.bulk[row] + this.deleted[row];
      let group = groups.get(key);
      if (!group) {
        group = { rows: [] };
        if (edit.verdict) group.verdict = VERDICTS[this.verdict[row]];
        if (edit.bulk !== undefined) group.bulk = this.bulk[row] > 0;
        if (edit.label !== undefined) group.label = this.labelOf(row);
        if (edit.note !== undefined) group.note = this.notes.get(row) ?? "";
        if (edit.shape) group.shape = this.shapeOf(row);
        if (edit.deleted !== undefined) group.deleted = this.deleted[row] > 0;
        groups.set(key, group);
      }
      group.rows.push(row);
    }
    return [...groups.values()];
  }

  /** Adds a row, which is ranked last. @param {NonNullable<Edit["add"]>} addition */
  append({ recording, channel, copy }) {
    /** @template {Float64Array | Uint32Array | Uint8Array} T @param {T} column @param {number} value @returns {T} */
    const plus = (column, value) => {
      const longer = Reflect.construct(column.constructor, [column.length + 1]);
      longer.set(column);
      longer[column.length] = value;
      return longer;
    };
    /** @template {Float64Array | Uint32Array | Uint8Array} T @param {T} column */
    const copied = (column, otherwise = 0) => plus(column, copy === null ? otherwise : column[copy]);
    [this.start, this.end, this.low, this.high] = [this.start, this.end, this.low, this.high].map((it) => copied(it));
    [this.label, this.firstLabel] = [copied(this.label), copied(this.firstLabel)];
    [this.nearest, this.kind, this.outside] = [copied(this.nearest), copied(this.kind), copied(this.outside)];
    [this.verdict, this.bulk, this.deleted] = [this.verdict, this.bulk, this.deleted].map((it) => plus(it, 0));
    [this.score, this.time] = [copied(this.score, NaN), copied(this.time, this.table.origins[recording] ?? NaN)];
    [this.recording, this.channel] = [copied(this.recording, recording), copied(this.channel, channel)];
    [this.ranking, this.rank] = [plus(this.ranking, this.count), plus(this.rank, this.count)];
    this.count++;
  }
}
