// The share of reviewed events that were right, among those at or above each score.

import { Chart, scale } from "./chart.js";
import { byId, element, fill } from "./dom.js";
import { MEASURED } from "./filters.js";
import { ACCEPTED, REJECTED } from "./rows.js";
import { percent, plural, short, whole } from "./words.js";

/** The counts at or above a score. @typedef {{score: number, right: number, judged: number, bulk: number, events: number}} Point */

/**
 * Draws the curve of the rows that are `MEASURED`, and the `threshold` in force. A click calls `choose` with a score.
 * @param {import("./rows.js").Rows} rows @param {Uint8Array} marks @param {number} threshold @param {(score: number) => void} choose
 */
export function drawPrecision(rows, marks, threshold, choose) {
  const name = rows.table.ranked_by;
  byId("precision").hidden = !name;
  if (!name) return;
  let last = rows.table.count - 1;
  while (Number.isNaN(rows.score[rows.ranking[last]])) last--;
  const [lowest, highest] = [last, 0].map((rank) => rows.score[rows.ranking[rank]]);
  const axis = scale([lowest, highest], lowest > 0 && highest > 20 * lowest);
  const chart = new Chart(byId("precision"), 110);
  for (const share of [0, 0.5, 1]) chart.level(share, percent(share));
  chart.labels(axis.ticks(5).map((tick) => [axis.share(tick), short(tick)]));
  if (threshold > lowest && threshold <= highest) chart.bar("chosen", axis.share(threshold), 1, 1);

  // One point for each column of pixels is all that can be seen.
  /** @type {Map<number, Point>} */
  const points = new Map();
  const [rights, wrongs] = [new Set(), new Set()];
  const counts = { score: NaN, right: 0, judged: 0, bulk: 0, events: 0 };
  /** @type {Point | undefined} */
  let inForce;
  for (let rank = 0, x = 0; rank <= last; rank++) {
    const row = rows.ranking[rank];
    if (!(marks[row] & MEASURED)) continue;
    const [score, verdict] = [rows.score[row], rows.verdict[row]];
    if (score < threshold) inForce ??= { ...counts };
    counts.events++;
    if (verdict === ACCEPTED || verdict === REJECTED) {
      const isRight = verdict === ACCEPTED && !rows.isCorrected(row);
      x = Math.round(chart.x(axis.share(score)));
      (isRight ? rights : wrongs).add(x);
      counts.score = score;
      counts.right += +isRight;
      counts.judged++;
      counts.bulk += rows.bulk[row];
    }
    if (score === counts.score) points.set(x, Object.assign(points.get(x) ?? {}, counts));
  }
  inForce = { ...(inForce ?? counts), score: threshold };

  /** @param {Point} point */
  const say = ({ score, right, judged, bulk, events }) => {
    const from = score > -Infinity ? `From a ${name} of ${score} up: ` : `At any ${name}: `;
    const basis = ` (${whole(right)} of ${whole(judged)} reviewed${bulk ? `, ${whole(bulk)} in bulk` : ""})`;
    const share = judged ? [element("b", {}, percent(right / judged)), basis] : "none reviewed";
    fill(byId("reading"), {}, from, share, `, and ${plural(events, name === "score" ? "event" : "label")} in all.`);
  };
  say(inForce);
  if (!points.size) return;
  chart.add("path", { class: "accepted", d: [...rights].map((x) => `M${x} ${chart.y(1) - 8}v5`).join("") });
  chart.add("path", { class: "rejected", d: [...wrongs].map((x) => `M${x} ${chart.y(0) - 5}v5`).join("") });
  const steps = [...points].map(([x, point]) => [x, chart.y(point.right / point.judged)]);
  chart.add("path", {
    class: "curve",
    d: `M${steps[0][0] + 2} ${steps[0][1]}${steps.map(([x, y]) => `H${x}V${y}`).join("")}h-2`,
  });

  /** @param {MouseEvent} event */
  const nearest = (event) => {
    /** @param {Point} point */
    const distance = (point) => Math.abs(axis.share(point.score) - chart.shareAt(event));
    return [...points.values()].reduce((best, point) => (distance(point) < distance(best) ? point : best));
  };
  chart.svg.onpointermove = (event) => say(nearest(event));
  chart.svg.onpointerleave = () => say(inForce);
  chart.svg.onclick = (event) => choose(nearest(event).score);
}
