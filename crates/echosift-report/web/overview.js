// When the events happened, beside the effort: along a timeline, by hour of day and by day.

const { timeline } = data;
const [HOUR, DAY] = [3600, 86400];
const isoTime = (seconds) => new Date(Math.round(seconds * 1000)).toISOString();
const effortWord = timeline.effort_known ? "analysed" : "recorded";

/** The stretches of the timeline, as [start, end]. Where most of it would be gaps, they are left out. */
const runs = (() => {
  let [first, last] = [Infinity, -Infinity];
  const merged = [];
  for (const [start, end] of [...timeline.stretches].sort((a, b) => a[0] - b[0])) {
    if (merged.length && start <= last + 2) merged.at(-1)[1] = Math.max(last, end);
    else merged.push([start, end]);
    [first, last] = [Math.min(first, start), Math.max(last, end)];
  }
  let sparse = merged.length <= 12 && 4 * merged.reduce((sum, [start, end]) => sum + end - start, 0) < last - first;
  for (const time of timeline.time) {
    if (time === null) continue;
    sparse &&= merged.some(([start, end]) => time >= start && time <= end);
    [first, last] = [Math.min(first, time), Math.max(last, time)];
  }
  if (first > last) return [];
  return sparse && timeline.dated ? merged : [[first, last > first ? last : first + 1]];
})();
const runsLength = runs.reduce((sum, [start, end]) => sum + end - start, 0);

const timeAxis = {
  share: (time) => runs.reduce((sum, [start, end]) => sum + clamp(time, start, end) - start, 0) / runsLength,
  at(share) {
    let left = share * runsLength;
    const [, end] = runs.find(([start, end]) => (left -= end - start) <= 0) ?? runs.at(-1);
    return end + Math.min(left, 0);
  },
};

const timeWords = (time) => (timeline.dated ? isoTime(time).slice(0, 19).replace("T", " ") : `${short(time, 6)} s`);

function timeLabels(most) {
  const [first, last] = [runs[0][0], runs.at(-1)[1]];
  const least = (last - first) / most;
  if (!timeline.dated || least < 0.5) {
    const [size, unit] = least > 1800 ? [HOUR, "h"] : least > 60 ? [60, "min"] : least < 0.05 ? [1e-3, "ms"] : [1, "s"];
    const origin = timeline.dated ? first : 0;
    const ticks = scale((first - origin) / size, (last - origin) / size).ticks(most);
    return ticks.map((tick) => [timeAxis.share(origin + tick * size), `${tick} ${unit}`]);
  }
  const steps = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];
  const step = steps.find((step) => step >= least) ?? DAY * roundStep(least / DAY);
  const words = (time) => (time % DAY ? isoTime(time).slice(11, step < 60 ? 19 : 16) : isoTime(time).slice(0, 10));
  return multiples(first, last, step).map((time) => [timeAxis.share(time), words(time)]);
}

/** Counts for each of `length` slots: all events, those that the filters keep, and seconds of effort. */
function tallySlots(length, slotOf, kept) {
  const [all, shown, effort] = [0, 0, 0].map(() => new Float64Array(length));
  timeline.time.forEach((time, row) => {
    if (time === null) return;
    const slot = clamp(slotOf(time), 0, length - 1);
    all[slot]++;
    shown[slot] += kept[row];
  });
  return { all, shown, effort };
}

/** Shares the span from `start` to `end` among slots of `size`. */
function spread(start, end, size, add) {
  for (let slot = Math.floor(start / size); slot * size < end; slot++) {
    add(slot, Math.min(end, (slot + 1) * size) - Math.max(start, slot * size));
  }
}

/** Bars of events in front of bars of effort, whose greatest is named at the right if there is room. */
function drawSlots(chart, { all, shown, effort }, name, namesEffort) {
  const step = Math.max(roundStep(Math.max(...all) / 3), 1);
  const top = step * Math.max(Math.ceil(Math.max(...all) / step), 1);
  const [mostEffort, width] = [Math.max(...effort), 1 / all.length];
  const gap = width * chart.width > 4 ? 0.15 * width : 0;
  effort.forEach((seconds, slot) => seconds && chart.bar("effort", slot * width, (slot + 1) * width, seconds / mostEffort));
  for (const count of multiples(0, top, step)) chart.level(count / top, count >= 1e4 ? `${count / 1e3}k` : String(count));
  all.forEach((count, slot) => {
    const [from, to] = [slot * width, (slot + 1) * width];
    if (count > shown[slot]) chart.bar("all", from + gap, to - gap, count / top);
    if (shown[slot]) chart.bar("shown", from + gap, to - gap, shown[slot] / top);
    const rate = effort[slot] ? ` in ${duration(effort[slot])} ${effortWord}, ${short((shown[slot] * HOUR) / effort[slot])} an hour` : "";
    chart.bar("slot", from, to, 1, shape("title", {}, `${name(slot)}: ${plural(shown[slot], "event")}${rate}`));
  });
  if (namesEffort && mostEffort) {
    chart.add("text", { x: chart.x(1) + 4, y: chart.y(1) + 4 }, duration(+mostEffort.toPrecision(3)));
  }
}

function drawTimeline(kept, [from, to], choose) {
  const chart = new Chart(byId("timeline"), 116);
  const length = Math.ceil(chart.width / 6);
  const slots = tallySlots(length, (time) => Math.floor(timeAxis.share(time) * length), kept);
  for (const [start, end] of timeline.stretches) {
    spread(timeAxis.share(start) * length, timeAxis.share(end) * length, 1, (slot, share) => {
      slots.effort[Math.min(slot, length - 1)] += (share * runsLength) / length;
    });
  }
  drawSlots(chart, slots, (slot) => `From ${timeWords(timeAxis.at(slot / length))}`, false);

  const files = !timeline.dated && timeline.names.length > 1 && timeline.names.length <= 12;
  const seams = files
    ? timeline.stretches.map(([start, , recording]) => [timeAxis.share(start), fileName(timeline.names[recording])])
    : runs.map(([start]) => [timeAxis.share(start), timeWords(start).slice(0, 16)]);
  seams.slice(1).forEach(([share]) => chart.line("seam", [share, 0], [share, 1]));
  if (seams.length > 1) chart.labels(seams, "start");
  else chart.labels(timeLabels(chart.width / 80));

  const mark = (...ends) => chart.bar("chosen", Math.min(...ends), Math.max(...ends), 1);
  let chosen = from > -Infinity || to < Infinity ? mark(timeAxis.share(from), timeAxis.share(to)) : null;
  chart.svg.onpointerdown = (down) => {
    const anchor = chart.shareAt(down);
    chart.svg.setPointerCapture(down.pointerId);
    chart.svg.onpointermove = (move) => {
      chosen?.remove();
      chosen = mark(anchor, chart.shareAt(move));
    };
    chart.svg.onpointerup = (up) => {
      const ends = [anchor, chart.shareAt(up)].sort((a, b) => a - b);
      choose((ends[1] - ends[0]) * chart.width < 3 ? [] : ends.map(timeAxis.at));
    };
  };
}

function drawHours(kept) {
  const chart = new Chart(byId("by-hour"), 116, { right: 44 });
  const ofDay = (hour) => ((hour % 24) + 24) % 24;
  const slots = tallySlots(24, (time) => ofDay(Math.floor(time / HOUR)), kept);
  for (const [start, end] of timeline.stretches) spread(start, end, HOUR, (hour, seconds) => (slots.effort[ofDay(hour)] += seconds));
  drawSlots(chart, slots, (hour) => `From ${hour}:00`, true);
  chart.labels([0, 6, 12, 18, 24].map((hour) => [hour / 24, String(hour)]));
}

function drawDays(kept) {
  const chart = new Chart(byId("by-day"), 116, { right: 44 });
  const origin = DAY * Math.floor(runs[0][0] / DAY);
  const days = Math.ceil((runs.at(-1)[1] - origin) / DAY);
  const together = Math.ceil(days / 400);
  const [size, length] = [together * DAY, Math.ceil(days / together)];
  byId("by-day").querySelector("h2").textContent = together > 1 ? `By ${together} days` : "By day";
  const slots = tallySlots(length, (time) => Math.floor((time - origin) / size), kept);
  for (const [start, end] of timeline.stretches) {
    spread(start - origin, end - origin, size, (slot, seconds) => (slots.effort[slot] += seconds));
  }
  const date = (slot) => isoTime(origin + slot * size).slice(0, 10);
  drawSlots(chart, slots, date, true);
  chart.labels(Array.from({ length }, (_, slot) => [(slot + 0.5) / length, days > 300 ? date(slot).slice(0, 7) : date(slot).slice(5)]));
}

/** Draws the events that are `kept`, and the chosen `span` of time. Dragging calls `choose`. */
function drawOverview(kept, span, choose) {
  byId("overview").hidden = !runs.length;
  byId("by-hour").hidden = byId("by-day").hidden = !timeline.dated;
  if (!runs.length) return;
  const layout = runs.length > 1 ? ", gaps left out" : timeline.dated || timeline.names.length < 2 ? "" : ", recordings end to end";
  byId("timeline").querySelector("h2").textContent = `Timeline${timeline.dated ? ", UTC" : ""}${layout}`;
  const key = ["drag to choose a time", element("i", { class: "shown" }), "events", element("i"), `time ${effortWord}`];
  byId("timeline").querySelector(".key").replaceChildren(...key);
  drawTimeline(kept, span, choose);
  if (!timeline.dated) return;
  drawHours(kept);
  drawDays(kept);
}

