// Times as the page's zone shows them. A local time is the one that a clock on UTC would show alike.

import { short } from "./words.js";

export const [HOUR, DAY] = [3600, 86400];

/** A local time in ISO 8601. @param {number} local */
export const iso = (local) => new Date(Math.round(local * 1000)).toISOString();

export class Clock {
  /** @param {Table} table */
  constructor({ dated, zone, offsets, zone_assumed }) {
    this.dated = dated;
    this.offsets = offsets;
    this.name = zone_assumed && zone === "UTC" ? "UTC assumed" : zone;
  }

  /** @param {number} time */
  local(time) {
    let at = this.offsets.length - 1;
    while (at > 0 && this.offsets[at][0] > time) at--;
    return time + this.offsets[at][1];
  }

  /** The time at which clocks show `local`. @param {number} local */
  universal(local) {
    const guess = 2 * local - this.local(local);
    return local - (this.local(guess) - guess);
  }

  /** The number of the hour or day that holds a time. An hour that clocks repeat has two. @param {number} time @param {number} size */
  period(time, size) {
    const local = this.local(time);
    return size === HOUR ? Math.round((time - (((local % HOUR) + HOUR) % HOUR)) / 60) : Math.floor(local / size);
  }

  /** @param {number} time */
  words(time) {
    return this.dated
      ? iso(Math.floor(this.local(time)))
          .slice(0, 19)
          .replace("T", " ")
      : `${short(time, 6)} s`;
  }

  /**
   * Cuts a span at each local hour and change of the clocks, and visits each part's local start and length.
   * @param {number} start @param {number} end @param {(local: number, seconds: number) => void} visit
   */
  hours(start, end, visit) {
    for (let from = start; from < end; ) {
      const local = this.local(from);
      const hour = HOUR * (Math.floor(local / HOUR) + 1) - Math.round(local - from);
      const to = Math.min(end, hour, this.offsets.find(([change]) => change > from)?.[0] ?? end);
      visit(local, to - from);
      from = to;
    }
  }
}
