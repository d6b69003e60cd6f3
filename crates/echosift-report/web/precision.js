// The share of reviewed events that were accepted, among those at or above each score.

const scored = data.ranking.filter((row) => data.score[row] !== null);
const [lowestScore, highestScore] = [scored.at(-1), scored[0]].map((row) => data.score[row]);
const scoreAxis = scale(lowestScore, highestScore, lowestScore > 0 && highestScore > 20 * lowestScore);

/** A point for each score that has a verdict, from the highest down, with the counts at or above it. */
function precisionCurve() {
  const points = [];
  let [accepted, reviewed] = [0, 0];
  scored.forEach((row, rank) => {
    const [score, verdict] = [data.score[row], verdicts.verdict[row]];
    if (verdict) [accepted, reviewed] = [accepted + (verdict === "accepted"), reviewed + 1];
    const tied = points.at(-1)?.score === score;
    if (tied) points.pop();
    if (verdict || tied) points.push({ score, accepted, reviewed, events: rank + 1 });
  });
  return points;
}

function precisionWords({ score, accepted, reviewed, events }) {
  const precision = element("b", {}, percent(accepted / reviewed));
  const counts = ` (${whole(accepted)} of ${whole(reviewed)} reviewed), and ${plural(events, "event")} in all.`;
  return [`From a ${data.ranked_by} of ${score} up: `, precision, counts];
}

/** Draws the curve and the `threshold` in force. A click calls `choose` with a score. */
function drawPrecision(threshold, choose) {
  byId("precision").hidden = !scored.length;
  if (!scored.length) return;
  const chart = new Chart(byId("precision"), 124);
  for (const share of [0, 0.5, 1]) chart.level(share, percent(share));
  chart.labels(scoreAxis.ticks(5).map((tick) => [scoreAxis.share(tick), short(tick)]));
  const x = (score) => Math.round(chart.x(scoreAxis.share(score)));
  if (threshold > lowestScore && threshold <= highestScore) chart.bar("chosen", scoreAxis.share(threshold), 1, 1);

  const points = precisionCurve();
  const say = (point) => byId("reading").replaceChildren(...precisionWords(point));
  if (!points.length) return byId("reading").replaceChildren("Review some events, then click the curve to try a threshold.");
  for (const [verdict, y] of [["accepted", chart.y(1) - 8], ["rejected", chart.y(0) - 5]]) {
    const places = new Set(scored.filter((row) => verdicts.verdict[row] === verdict).map((row) => x(data.score[row])));
    chart.add("path", { class: verdict, d: [...places].map((place) => `M${place} ${y}v5`).join("") });
  }
  // One step for each column of pixels is all that can be seen.
  const steps = new Map(points.map((point) => [x(point.score), chart.y(point.accepted / point.reviewed)]));
  const [[firstX, firstY]] = steps;
  chart.add("path", { class: "curve", d: `M${firstX + 2} ${firstY}${[...steps].map(([x, y]) => `H${x}V${y}`).join("")}h-2` });

  const inForce = points.findLast((point) => point.score >= threshold) ?? points[0];
  const nearest = (event) => {
    const distance = (point) => Math.abs(scoreAxis.share(point.score) - chart.shareAt(event));
    return points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
  };
  say(inForce);
  chart.svg.onpointermove = (event) => say(nearest(event));
  chart.svg.onpointerleave = () => say(inForce);
  chart.svg.onclick = (event) => choose(nearest(event).score);
}

