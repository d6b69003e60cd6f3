// The page of events: its cards, and what the keys and buttons do.

const total = data.ranking.length;
const rankOf = new Uint32Array(total);
data.ranking.forEach((row, rank) => (rankOf[row] = rank + 1));

/** How the measurements read on a card. Any other column shows under its own heading. */
const MEASUREMENTS = new Map([
  ["peak_hz", (text) => `peak ${hertz(+text)}`],
  ["snr_db", (text) => `SNR ${(+text).toFixed(1)} dB`],
  ["level_db", (text) => `${(+text).toFixed(1)} dB re 1 µPa`],
  ["range_m", (text) => `range ${short(+text, 4)} m`],
  ["bearing_deg", (text) => `bearing ${(+text).toFixed(1)}°`],
  ["channel", (text) => text !== "all" && `channel ${text}`],
  ["nearest", (text, row) => text !== data.label[row] && `nearest ${text}`],
  ["probability", (text) => data.ranked_by !== "probability" && `probability ${(+text).toFixed(2)}`],
]);
const SHOWN_ELSEWHERE = new Set(["file", "start_s", "end_s", "low_hz", "high_hz", "score", "start_utc", "delays_s"]);
const MOST_FACTS = 10;

function drawCard(row) {
  const cells = cellsOf(row);
  const box = { start: +cells.get("start_s"), end: +cells.get("end_s"), low: data.low_hz[row], high: data.high_hz[row] };
  const others = [...cells].filter(([name]) => !SHOWN_ELSEWHERE.has(name));
  const facts = [
    duration(box.end - box.start),
    box.high !== null && hertz(box.low ?? 0, box.high),
    ...others.map(([name, text]) => MEASUREMENTS.get(name)?.(text, row) ?? `${name}: ${text.slice(0, 80)}`),
  ];
  const [file, time, verdict] = [cells.get("file") ?? "", timeline.time[row], verdicts.verdict[row]];
  const where = [timeline.dated && time !== null && timeWords(Math.floor(time)), `${short(box.start, 6)} s in ${fileName(file)}`];
  return [
    verdict,
    element(
      "div",
      { class: "heading" },
      element("span", { class: "quiet" }, `#${whole(rankOf[row])}`),
      element("span", { class: "label" }, verdicts.label[row]),
      element("span", { class: "verdict" }, verdict),
      data.score[row] !== null && element("span", { class: "score" }, `${data.ranked_by} `, element("b", {}, short(data.score[row], 4))),
    ),
    spectrogram(row, box.start, box, "the page had no room for this row"),
    element("div", { class: "facts" }, facts.filter(Boolean).slice(0, MOST_FACTS).map((fact) => element("span", {}, fact))),
    element("div", { class: "where", title: `${box.start} s in ${file}` }, where.filter(Boolean).join(" · ")),
    element(
      "div",
      { class: "actions" },
      playButton(row),
      cardButton("accept", "Accept", () => judge("accepted")),
      cardButton("reject", "Reject", () => judge("rejected")),
      cardButton("relabel", "Label", askLabel),
    ),
  ];
}

const deck = new Deck(drawCard);

function drawVerdicts() {
  const count = (kind) => verdicts.verdict.reduce((sum, verdict) => sum + (verdict === kind), 0);
  const part = (kind, words) => element("span", { class: kind }, `${whole(count(kind))} ${words}`);
  byId("tally").replaceChildren(part("accepted", "accepted"), part("rejected", "rejected"), part("", "not reviewed"));
  byId("undo").disabled = !verdicts.history.length;
  drawPrecision(range(fields.lowScore, fields.highScore)[0], (score) => {
    fields.lowScore.value = score;
    applyFilters();
  });
}

function drawCharts(kept = keptRows()) {
  drawOverview(kept, range(fields.from, fields.to), (span) => {
    setTimes(span);
    applyFilters();
  });
  drawVerdicts();
}

/** Only a change of filter changes the list, so a card never leaves from under the cursor. */
function applyFilters() {
  const kept = keptRows();
  const hidden = kept.includes(1) ? "None of the rows that match has a picture. Untick that filter to list them." : "No row matches the filters.";
  deck.show(orderedRows(kept), hidden);
  drawCharts(kept);
}

function changed(row) {
  if (verdicts.label[row] && !labels.has(verdicts.label[row])) listLabels();
  deck.redraw(row);
  drawVerdicts();
}

/** Gives the row under the cursor a verdict, and moves on. */
function judge(verdict, label = verdicts.label[deck.row]) {
  if (deck.row === undefined) return;
  verdicts.set(deck.row, verdict, label);
  changed(deck.row);
  if (!verdict) return;
  if (deck.cursor + 1 === deck.rows.length) toast("That was the last one here. Download the table to keep your work.");
  deck.moveTo(deck.cursor + 1);
}

function undo() {
  const row = verdicts.undo();
  if (row === undefined) return toast("Nothing to undo");
  changed(row);
  if (deck.rows.includes(row)) deck.moveTo(deck.rows.indexOf(row));
  else toast(`Took back the change to #${rankOf[row]}, which the filters hide`);
}

const labelField = byId("relabel").querySelector("input");

function askLabel() {
  if (deck.row === undefined) return;
  labelField.value = "";
  labelField.placeholder = verdicts.label[deck.row];
  byId("relabel").showModal();
}

function nextUnreviewed() {
  const isOpen = (row) => !verdicts.verdict[row];
  const later = deck.rows.findIndex((row, index) => index > deck.cursor && isOpen(row));
  const index = later < 0 ? deck.rows.findIndex(isOpen) : later;
  if (index < 0) toast("Every row here has a verdict");
  else deck.moveTo(index);
}

function describe() {
  const [start, end] = runs.length && timeline.dated ? [runs[0][0], runs.at(-1)[1]].map((time) => isoTime(time).slice(0, 10)) : [];
  const parts = [
    plural(total, data.ranked_by === "probability" ? "label" : "event"),
    timeline.names.length > 0 && `${duration(timeline.seconds)} ${effortWord} in ${plural(timeline.names.length, "recording")}`,
    timeline.effort_known && timeline.seconds >= 60 && total > 0 && `${short((total * HOUR) / timeline.seconds)} an hour`,
    start && (start === end ? start : `${start} to ${end}`) + (timeline.zone_assumed ? " (clock assumed to be UTC)" : ""),
    !timeline.effort_known && "no effort table",
    total > 0 && pictured === total && "each with a picture and sound",
  ];
  byId("summary").textContent = parts.filter(Boolean).join(" · ");
  if (outOfRoom) {
    const top = data.ranking.findIndex((row) => !(row in about.cards));
    const which = top > 0 ? `: the first ${whole(top)} in rank${pictured > top ? `, and ${whole(pictured - top)} from further down` : ""}` : "";
    note(`${whole(pictured)} of ${whole(total)} rows carry a picture and sound${which}. A report on the downloaded table gives them to rows not yet reviewed.`);
  }
  if (total > 0 && !pictured) note("No row carries a picture or sound.");
  const undated = timeline.time.filter((time) => time === null).length;
  if (undated) note(`The charts leave out ${plural(undated, "event")} from recordings with no date.`);
  if (timeline.failed) note(`${plural(timeline.failed, "file")} could not be analysed in full.`, timeline.failures.map((failure) => failure.join(": ")));
  noteFaults();
}

Object.assign(deck.keys, {
  a: () => judge("accepted"),
  r: () => judge("rejected"),
  c: () => judge("", data.label[deck.row]),
  l: askLabel,
  n: nextUnreviewed,
  u: undo,
  "control+z": undo,
  "control+s": downloadTable,
});
for (let digit = 1; digit <= 9; digit++) {
  deck.keys[digit] = () => digit <= labels.size && judge("accepted", [...labels][digit - 1]);
}
byId("undo").onclick = undo;
byId("download").onclick = downloadTable;
labelField.form.onsubmit = () => {
  byId("relabel").close();
  labelField.blur();
  judge("accepted", labelField.value.trim() || undefined);
};
form.oninput = applyFilters;
form.onchange = (event) => event.target.matches("select") && event.target.blur();
form.onsubmit = (event) => event.preventDefault();
// The fields take their first values only after this event.
form.onreset = () => setTimeout(applyFilters);
addEventListener("resize", () => drawCharts());
addEventListener("storage", ({ key, newValue }) => {
  const row = verdicts.read(key, newValue);
  if (row !== undefined) changed(row);
});

describe();
listLabels();
applyFilters();
if (total === 0) {
  const advice = "To find fainter sounds, raise --false-alarms-per-hour, or give the --band and --duration that you expect.";
  deck.show([], `There are no events in this table. ${advice}`);
  byId("review").style.display = "block";
  document.querySelector("aside").hidden = document.querySelector(".bar").hidden = true;
}
// A review carries on where it stopped.
const firstOpen = deck.rows.findIndex((row) => !verdicts.verdict[row]);
if (firstOpen > 0) deck.moveTo(firstOpen);
