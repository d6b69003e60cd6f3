// Which rows are shown, and in what order.

const form = byId("filters");
const fields = form.elements;
const pictured = Object.keys(about.cards).length;

const outOfRoom = pictured > 0 && data.ranking.some((row) => !(row in about.cards) && !faultOf(row));

for (const field of [fields.from, fields.to]) {
  Object.assign(field, timeline.dated ? { type: "datetime-local", step: 1 } : { type: "number", placeholder: "seconds" });
}
// On a narrow screen they would push the cards out of sight.
byId("filter-panel").open = innerWidth > 760;
if (!scored.length) [fields.order[0].text, fields.order[1].text] = ["as in the table", "last row first"];
byId("score-filter").hidden = !scored.length;
byId("pictured-filter").hidden = pictured === 0 || pictured === data.ranking.length;
fields.pictured.defaultChecked = outOfRoom;

/** The ends that two fields give. A date is read as UTC. */
function range(low, high) {
  const read = (field) => field.valueAsNumber / (field.type === "number" ? 1 : 1000);
  return [low.value ? read(low) : -Infinity, high.value ? read(high) : Infinity];
}

/** Puts a span of time, or none, into the fields. */
function setTimes([from, to]) {
  const spell = (time, round) => (timeline.dated ? isoTime(round(time)).slice(0, 19) : short(time, 7));
  fields.from.value = from === undefined ? "" : spell(from, Math.floor);
  fields.to.value = to === undefined ? "" : spell(to, Math.ceil);
}

/** The labels in use: the table's from the commonest down, then those typed in. Each keeps its place. */
const labels = (() => {
  const counts = new Map();
  for (const label of data.label) counts.set(label, (counts.get(label) ?? 0) + 1);
  return new Set([...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)));
})();

function listLabels() {
  verdicts.label.forEach((label) => labels.add(label));
  labels.delete("");
  const named = [...labels].slice(0, 1000);
  const chosen = Math.max(fields.label.selectedIndex, 0);
  fields.label.replaceChildren(new Option("any"), new Option("none", ""), ...named.map((label) => new Option(label, label)));
  fields.label.selectedIndex = chosen;
  byId("labels").replaceChildren(...named.map((label) => new Option(label, label)));
  const key = (label, index) => [element("dt", {}, element("kbd", {}, String(index + 1))), element("dd", {}, label)];
  byId("quick-labels").replaceChildren(...named.slice(0, 9).flatMap(key));
}

/** For each row, 1 if the filters on its own values keep it. A band need only overlap the one asked for. */
function keptRows() {
  const within = (value, [low, high]) => (value === null ? low === -Infinity && high === Infinity : value >= low && value <= high);
  const [scores, times] = [range(fields.lowScore, fields.highScore), range(fields.from, fields.to)];
  const [lowHz, highHz] = range(fields.lowHz, fields.highHz);
  const [label, verdict] = [fields.label.selectedIndex > 0 ? fields.label.value : null, fields.verdict.value];
  const keeps = (_, row) =>
    within(data.score[row], scores) &&
    within(timeline.time[row], times) &&
    (data.high_hz[row] ?? Infinity) >= lowHz &&
    (data.low_hz[row] ?? -Infinity) <= highHz &&
    (label === null || verdicts.label[row] === label) &&
    (verdict === "any" || verdicts.verdict[row] === verdict);
  return new Uint8Array(data.ranking.length).map(keeps);
}

function orderedRows(kept) {
  const onlyPictured = fields.pictured.checked;
  const rows = data.ranking.filter((row) => kept[row] && (!onlyPictured || row in about.cards));
  if (fields.order.value === "time") rows.sort((a, b) => timeline.time[a] - timeline.time[b]);
  return fields.order.value === "up" ? rows.reverse() : rows;
}

