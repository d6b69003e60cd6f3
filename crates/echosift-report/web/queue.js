// The order in which the rows that are shown come up, and which of them presence work skips.

import { DAY, HOUR } from "./clock.js";
import { ACCEPTED, OPEN } from "./rows.js";

export const PERIODS = /** @type {Record<string, number>} */ ({ hour: HOUR, day: DAY });

/**
 * Sorts `list`, which comes best first, and may change it. The rows that are `liked` go before all others.
 * @param {import("./rows.js").Rows} rows @param {number[]} list @param {string} order @param {Uint32Array | null} liked
 */
export function ordered(rows, list, order, liked) {
  if (order === "up") return list.reverse();
  if (order === "time") {
    /** @param {number} row */
    const time = (row) => (Number.isNaN(rows.time[row]) ? Number.MAX_VALUE : rows.time[row]);
    // A table is mostly in order of time already, and a sort is quick on that.
    return Array.from(Uint32Array.from(list).sort()).sort((a, b) => time(a) - time(b));
  }
  if (!liked) return list;
  const left = new Uint8Array(rows.count);
  for (const row of list) left[row] = 1;
  const first = Array.from(liked.filter((row) => left[row]));
  for (const row of first) left[row] = 0;
  return first.concat(list.filter((row) => left[row]));
}

/**
 * Presence work: the rows of each hour or day in turn. Once one is accepted, the rest of its period are skipped.
 * @param {import("./rows.js").Rows} rows @param {number[]} list @param {number} size
 */
export function byPeriod(rows, list, size) {
  /** @type {Map<number, number[]>} */
  const periods = new Map();
  for (const row of list) {
    if (Number.isNaN(rows.time[row])) continue;
    const period = rows.clock.period(rows.time[row], size);
    if (!periods.get(period)?.push(row)) periods.set(period, [row]);
  }
  /** @type {number[]} */
  const kept = [];
  let [present, absent] = [0, 0];
  for (const [, own] of [...periods].sort(([a], [b]) => a - b)) {
    const accepted = own.filter((row) => rows.verdict[row] === ACCEPTED);
    present += +(accepted.length > 0);
    absent += +(!accepted.length && own.every((row) => rows.verdict[row] !== OPEN));
    for (const row of accepted.length ? accepted : own) kept.push(row);
  }
  return { list: kept, present, absent, left: periods.size - present - absent };
}
