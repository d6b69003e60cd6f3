// When the events happened, beside the effort: along a timeline, by hour of day and by day.
// It counts as `echosift summary` does: rejected rows are no events, and no effort is no count.

import { Chart, multiples, roundStep, scale } from "./chart.js";
import { DAY, HOUR, iso } from "./clock.js";
import { byId, element, fill, within } from "./dom.js";
import { SHOWN } from "./filters.js";
import { ACCEPTED, REJECTED } from "./rows.js";
import { clamp, differingParts, duration, line, plural, short, whole } from "./words.js";

const HEIGHT = 100;
/** Up to this many stretches or recordings are drawn apart, each with its name. */
const FEW = 12;

/** Counts for each of some slots of time. `all` and `recorded` take no notice of the filters. */
class Slots {
  /** @param {number} length */
  constructor(length) {
    this.length = length;
    this.all = new Float64Array(length);
    this.shown = new Float64Array(length);
    this.accepted = new Float64Array(length);
    this.rejected = new Float64Array(length);
    this.effort = new Float64Array(length);
    this.recorded = new Float64Array(length);
  }

  /** @param {number} at @param {number} verdict @param {number} isShown */
  count(at, verdict, isShown) {
    const slot = clamp(Math.floor(at), 0, this.length - 1);
    if (verdict === REJECTED) {
      this.rejected[slot] += isShown;
      return;
    }
    this.all[slot]++;
    this.shown[slot] += isShown;
    if (verdict === ACCEPTED) this.accepted[slot] += isShown;
  }
}

/** The stretches of the timeline. Where most of it would be gaps, they are left out. @param {import("./rows.js").Rows} rows @returns {Span[]} */
function runsOf({ table, time, outside, count }) {
  let [first, last] = [Infinity, -Infinity];
  /** @type {Span[]} */
  const merged = [];
  for (const [start, end] of table.stretches.toSorted((a, b) => a[0] - b[0])) {
    if (merged.length && start <= last + 2) merged[merged.length - 1][1] = Math.max(last, end);
    else merged.push([start, end]);
    [first, last] = [Math.min(first, start), Math.max(last, end)];
  }
  const filled = merged.reduce((sum, [start, end]) => sum + end - start, 0);
  if (table.dated && merged.length <= FEW && 4 * filled < last - first) return merged;
  for (let row = 0; row < count; row++) {
    if (outside[row]) continue;
    if (time[row] < first) first = time[row];
    if (time[row] > last) last = time[row];
  }
  return first > last ? [] : [[first, last > first ? last : first + 1]];
}

export class Overview {
  /** @param {import("./rows.js").Rows} rows @param {(span: Span | null) => void} choose Is told the time that is dragged over. */
  constructor(rows, choose) {
    this.rows = rows;
    this.choose = choose;
    this.runs = runsOf(rows);
    this.seconds = this.runs.reduce((sum, [start, end]) => sum + end - start, 0);
    this.effortWord = rows.table.effort_known ? "analysed" : "recorded";
    const { dated, names } = rows.table;
    const layout =
      this.runs.length > 1 ? ", gaps left out" : dated || names.length < 2 ? "" : ", recordings end to end";
    byId("charts").hidden = !this.runs.length;
    byId("by-hour").hidden = byId("by-day").hidden = !dated;
    within(byId("timeline"), "h2").textContent = `Timeline${dated ? `, ${rows.clock.name}` : ""}${layout}`;
    const key = ["drag to choose", element("i", { class: "shown" }), "events", element("i"), this.effortWord];
    fill(within(byId("timeline"), ".key"), {}, key);
  }

  /** How far along the timeline a time lies. @param {number} time */
  share(time) {
    let before = 0;
    for (const run of this.runs) before += clamp(time, run[0], run[1]) - run[0];
    return before / this.seconds;
  }

  /** @param {number} share */
  timeAt(share) {
    let left = share * this.seconds;
    for (const [start, end] of this.runs) {
      if (left < end - start) return start + left;
      left -= end - start;
    }
    return this.runs[this.runs.length - 1][1];
  }

  /** Counts the rows that are `SHOWN`, in the chosen `span` and `recordings`, and draws them. @param {Uint8Array} marks @param {Span} span @param {boolean[]} recordings */
  draw(marks, span, recordings) {
    const { rows, runs } = this;
    const { clock, table } = rows;
    const [first, last] = runs.length ? [runs[0][0], runs[runs.length - 1][1]] : [0, 1];
    const timeline = new Chart(byId("timeline"), HEIGHT);
    const origin = DAY * Math.floor(clock.local(first) / DAY);
    const days = Math.max(Math.ceil((clock.local(last) - origin) / DAY), 1);
    const together = Math.ceil(days / 400);
    const slots = [1, Math.ceil(timeline.width / 6), 24, Math.ceil(days / together)].map((length) => new Slots(length));
    const [total, along, byHour, byDay] = slots;
    /** @param {number} local */
    const hourOf = (local) => (local - DAY * Math.floor(local / DAY)) / HOUR;
    /** @param {number} local */
    const dayOf = (local) => (local - origin) / (together * DAY);

    let uncounted = 0;
    for (let row = 0; row < rows.count; row++) {
      if (rows.deleted[row]) continue;
      const [time, verdict, isShown] = [rows.time[row], rows.verdict[row], marks[row] & SHOWN];
      if (rows.outside[row] || Number.isNaN(time)) {
        uncounted += isShown;
        continue;
      }
      total.count(0, verdict, isShown);
      along.count(this.share(time) * along.length, verdict, isShown);
      if (!clock.dated) continue;
      const local = clock.local(time);
      byHour.count(hourOf(local), verdict, isShown);
      byDay.count(dayOf(local), verdict, isShown);
    }
    /** @param {"effort" | "recorded"} name @param {number} start @param {number} end */
    const spread = (name, start, end) => {
      if (end <= start) return;
      total[name][0] += end - start;
      const [from, to] = [start, end].map((time) => this.share(time) * along.length);
      for (let slot = Math.floor(from); slot < Math.min(to, along.length); slot++) {
        along[name][slot] += ((Math.min(to, slot + 1) - Math.max(from, slot)) * this.seconds) / along.length;
      }
      if (!clock.dated) return;
      clock.hours(start, end, (local, seconds) => {
        byHour[name][Math.floor(hourOf(local))] += seconds;
        byDay[name][Math.floor(dayOf(local))] += seconds;
      });
    };
    const heard = new Set();
    for (const [start, end, recording] of table.stretches) {
      const [from, to] = [Math.max(start, span[0]), Math.min(end, span[1])];
      spread("recorded", start, end);
      if (!recordings[recording] || to <= from) continue;
      spread("effort", from, to);
      heard.add(recording);
    }

    const [events, seconds] = [total.shown[0], total.effort[0]];
    const dates = [Math.max(first, span[0]), Math.min(last, span[1]) - 1e-3].map((time) =>
      clock.dated ? clock.words(time).slice(0, 10) : "",
    );
    byId("summary").textContent = line(
      plural(events, table.ranked_by === "probability" ? "label" : "event") +
        (events < total.all[0] ? ` of ${whole(total.all[0])}` : ""),
      total.rejected[0] && `${whole(total.rejected[0])} rejected`,
      uncounted && `${whole(uncounted)} more outside the dated effort`,
      seconds && `${duration(seconds)} ${this.effortWord} in ${plural(heard.size, "recording")}`,
      table.effort_known && seconds && events && `${this.rate(events, seconds)} an hour`,
      seconds &&
        [...new Set(dates)].join(" to ") + (clock.dated && table.zone_assumed ? " (clock assumed to be UTC)" : ""),
      !table.effort_known && "no effort table",
    );
    if (!runs.length) return;
    this.drawTimeline(timeline, along, span);
    if (!clock.dated) return;
    const hours = new Chart(byId("by-hour"), HEIGHT, { right: 44 });
    this.drawSlots(hours, byHour, (hour) => `From ${hour}:00`, true);
    hours.labels([0, 6, 12, 18, 24].map((hour) => [hour / 24, String(hour)]));
    /** @param {number} slot */
    const date = (slot) => iso(origin + slot * together * DAY).slice(0, 10);
    within(byId("by-day"), "h2").textContent = together > 1 ? `By ${together} days` : "By day";
    const chart = new Chart(byId("by-day"), HEIGHT, { right: 44 });
    this.drawSlots(chart, byDay, date, true);
    chart.labels(
      Array.from(byDay.all, (_, slot) => [
        (slot + 0.5) / byDay.length,
        days > 300 ? date(slot).slice(0, 7) : date(slot).slice(5),
      ]),
    );
  }

  /** @param {number} events @param {number} seconds */
  rate(events, seconds) {
    return whole(+short((events * HOUR) / seconds));
  }

  /**
   * Bars of events in front of bars of effort, whose greatest is named at the right if there is room.
   * @param {Chart} chart @param {Slots} slots @param {(slot: number) => string} name @param {boolean} namesEffort
   */
  drawSlots(chart, { all, shown, accepted, rejected, effort, recorded }, name, namesEffort) {
    const step = Math.max(roundStep(Math.max(...all) / 3), 1);
    const top = step * Math.max(Math.ceil(Math.max(...all) / step), 1);
    const [mostEffort, width] = [Math.max(...recorded), 1 / all.length];
    const gap = width * chart.width > 4 ? 0.15 * width : 0;
    effort.forEach((seconds, slot) => {
      if (seconds) chart.bar("effort", slot * width, (slot + 1) * width, seconds / mostEffort);
    });
    for (const count of multiples(0, top, step))
      chart.level(count / top, count >= 1e4 ? `${count / 1e3}k` : String(count));
    all.forEach((count, slot) => {
      const [from, to] = [slot * width, (slot + 1) * width];
      if (count > shown[slot]) chart.bar("all", from + gap, to - gap, count / top);
      if (shown[slot]) chart.bar("shown", from + gap, to - gap, shown[slot] / top);
      const rate = effort[slot]
        ? ` in ${duration(effort[slot])} ${this.effortWord}, ${this.rate(shown[slot], effort[slot])} an hour`
        : "";
      const verdicts =
        accepted[slot] + rejected[slot] ? `; ${whole(accepted[slot])} accepted, ${whole(rejected[slot])} rejected` : "";
      const nothing = recorded[slot] ? "left out by the filters" : `not ${this.effortWord}`;
      chart.bar(
        "slot",
        from,
        to,
        1,
        `${name(slot)}: ${effort[slot] || shown[slot] ? plural(shown[slot], "event") + rate + verdicts : nothing}`,
      );
    });
    if (namesEffort && mostEffort)
      chart.add("text", { x: chart.x(1) + 4, y: chart.y(1) + 4 }, duration(+mostEffort.toPrecision(3)));
  }

  /** @param {number} most @returns {[number, string][]} */
  timeLabels(most) {
    const { clock } = this.rows;
    const [[first, last]] = this.runs;
    const least = (last - first) / most;
    if (!clock.dated || least < 0.5) {
      const [size, unit] =
        least > 1800 ? [HOUR, "h"] : least > 60 ? [60, "min"] : least < 0.05 ? [1e-3, "ms"] : [1, "s"];
      const origin = clock.dated ? first : 0;
      const ticks = scale([(first - origin) / size, (last - origin) / size]).ticks(most);
      return ticks.map((tick) => [this.share(origin + tick * size), `${tick} ${unit}`]);
    }
    const steps = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];
    const step = steps.find((step) => step >= least) ?? DAY * roundStep(Math.max(least / DAY, 1));
    /** @param {number} local */
    const words = (local) => (local % DAY ? iso(local).slice(11, step < 60 ? 19 : 16) : iso(local).slice(0, 10));
    return multiples(clock.local(first), clock.local(last), step).map((local) => [
      this.share(clock.universal(local)),
      words(local),
    ]);
  }

  /** @param {Chart} chart @param {Slots} slots @param {Span} span */
  drawTimeline(chart, slots, [from, to]) {
    const { clock, table, fileNames } = this.rows;
    this.drawSlots(chart, slots, (slot) => `From ${clock.words(this.timeAt(slot / slots.length))}`, false);
    /** @type {[number, string][]} */
    const seams =
      !clock.dated && fileNames.length <= FEW
        ? differingParts(fileNames).map((name, recording) => [this.share(table.origins[recording] ?? 0), name])
        : this.runs.map(([start]) => [this.share(start), clock.words(start).slice(0, 16)]);
    for (const [share] of seams.slice(1)) chart.line("seam", [share, 0], [share, 1]);
    if (seams.length > 1) chart.labels(seams, "start");
    else chart.labels(this.timeLabels(chart.width / 80));

    /** @param {number[]} ends */
    const mark = (...ends) => chart.bar("chosen", Math.min(...ends), Math.max(...ends), 1);
    let chosen = from > -Infinity || to < Infinity ? mark(this.share(from), this.share(to)) : null;
    chart.svg.onpointerdown = (down) => {
      const anchor = chart.shareAt(down);
      chart.svg.setPointerCapture(down.pointerId);
      chart.svg.onpointermove = (move) => {
        chosen?.remove();
        chosen = mark(anchor, chart.shareAt(move));
      };
      chart.svg.onpointerup = (up) => {
        const [low, high] = [anchor, chart.shareAt(up)].sort((a, b) => a - b);
        chart.svg.onpointermove = null;
        this.choose((high - low) * chart.width < 3 ? null : [this.timeAt(low), this.timeAt(high)]);
      };
    };
  }
}
