// The card of an event or a label.

import { cardFacts } from "./card.js";
import { button, element } from "./dom.js";
import { REJECTED, VERDICTS } from "./rows.js";
import { duration, hertz, line, short, whole } from "./words.js";

/** How the measurements read on a card. Any other column shows under its own heading. @type {Map<string, (text: string, start: number) => string>} */
const MEASUREMENTS = new Map([
  ["peak_hz", (text) => `peak ${hertz(+text)}`],
  ["snr_db", (text) => `SNR ${(+text).toFixed(1)} dB`],
  ["level_db", (text) => `${(+text).toFixed(1)} dB re 1 µPa`],
  ["range_m", (text) => `range ${short(+text, 4)} m`],
  ["bearing_deg", (text) => `bearing ${(+text).toFixed(1)}°`],
  ["closest_s", (text, start) => `closest ${duration(+text - start)} in`],
  [
    "lines_hz",
    (text) =>
      `lines ${text
        .split(" ")
        .slice(0, 8)
        .map((hz) => short(+hz, 4))
        .join(", ")} Hz`,
  ],
  ["shaft_hz", (text) => `shaft ${short(+text)} Hz`],
  ["blades", (text) => `${text} blades`],
]);
const SHOWN_ELSEWHERE = new Set(
  `file channel channels start_s end_s low_hz high_hz score start_utc delays_s label nearest probability verdict note bulk
   kind effort_table sequence_offset_s`.split(/\s+/),
);
const MOST_FACTS = 10;

/** A row's verdict in words. @param {import("./rows.js").Rows} rows @param {number} row */
export function verdictWords(rows, row) {
  if (rows.deleted[row]) return "deleted";
  const isBackground = rows.verdict[row] === REJECTED && rows.table.ranked_by === "probability";
  const word = isBackground ? "background" : VERDICTS[rows.verdict[row]];
  return rows.verdict[row] ? word + (rows.bulk[row] ? " in bulk" : "") : "";
}

/** What a model made of a row. Its probability belongs to its own answer, and not to a correction. @param {import("./rows.js").Rows} rows @param {number} row @param {string | undefined} probability */
function modelWords(rows, row, probability) {
  const [nearest, sure] = [rows.labels[rows.nearest[row]], probability && (+probability).toFixed(2)];
  if (rows.nearest[row] && rows.nearest[row] !== rows.label[row]) {
    return `${rows.isCorrected(row) ? "the model said" : "nearest"} ${nearest}${sure ? `, probability ${sure}` : ""}`;
  }
  return sure && rows.table.ranked_by !== "probability" && `probability ${sure}`;
}

/** The buttons that give a verdict. @param {import("./app.js").App} app @param {() => number | undefined} rowOf */
export function verdictButtons(app, rowOf) {
  /** @param {Verdict} verdict */
  const give = (verdict) => () => app.decide(rowOf(), verdict, undefined, true);
  const isClip = app.rows.table.ranked_by === "probability";
  return [
    button("accept", "Accept", give("accepted"), "A"),
    isClip
      ? button(
          "reject",
          "Background",
          give("rejected"),
          "No class at all: it will train as background. For another class, use Label (R)",
        )
      : button("reject", "Reject", give("rejected"), "It will train as background (R)"),
    button("doubt", "Unsure", give("unsure"), "It will not train (S)"),
    button("relabel", "Label", () => app.askLabel(rowOf(), true), "Type a label, and accept (L)"),
  ];
}

/** @param {import("./app.js").App} app @param {number} row @returns {[string, ...HTMLElement[]]} */
export function eventCard(app, row) {
  const { rows, backend, selection } = app;
  const { look, node } = app.gallery.peek(row);
  const [box, cells] = [rows.shapeOf(row), new Map(look?.cells)];
  const others = [...cells].filter(([name]) => !SHOWN_ELSEWHERE.has(name));
  const facts = [
    duration(box.end - box.start),
    box.high !== null && hertz(box.low ?? 0, box.high),
    modelWords(rows, row, cells.get("probability")),
    rows.kind[row] > 0 && `kind ${rows.kind[row]}`,
    ...others.map(([name, text]) => MEASUREMENTS.get(name)?.(text, box.start) ?? `${name}: ${text.slice(0, 80)}`),
  ];
  const [recording, time, score] = [rows.recording[row], rows.time[row], rows.score[row]];
  const showsScore = !Number.isNaN(score) && !(rows.table.ranked_by === "probability" && rows.isCorrected(row));
  const onclick = (/** @type {MouseEvent} */ event) => selection.toggle(row, event.shiftKey);
  const isSelected = selection.rows.has(row);
  return [
    `${rows.deleted[row] ? "deleted" : VERDICTS[rows.verdict[row]]}${isSelected ? " selected" : ""}`,
    element(
      "div",
      { class: "heading" },
      element("input", {
        type: "checkbox",
        checked: isSelected,
        "aria-label": "Select",
        title: "Select (X); with Shift, all up to here",
        onclick,
      }),
      element("span", { class: "quiet" }, `#${whole(rows.rank[row] + 1)}`),
      element("span", { class: "label" }, rows.labelOf(row)),
      element("span", { class: "verdict" }, verdictWords(rows, row)),
      showsScore && element("span", { class: "score" }, `${rows.table.ranked_by} `, element("b", {}, short(score, 4))),
    ),
    node,
    element(
      "div",
      { class: "facts" },
      facts
        .filter(Boolean)
        .slice(0, MOST_FACTS)
        .map((fact) => element("span", {}, fact)),
      cardFacts(look?.card, [box.start, box.end]),
    ),
    element(
      "div",
      { class: "where", title: rows.table.names[recording] },
      line(
        rows.clock.dated && !Number.isNaN(time) && rows.clock.words(time),
        `${short(box.start, 6)} s in ${rows.fileNames[recording] || "the recording"}`,
      ),
    ),
    element("div", { class: "note" }, rows.notes.get(row)),
    element(
      "div",
      { class: "actions" },
      verdictButtons(app, () => row),
    ),
    element(
      "div",
      { class: "more" },
      app.deck.playButton(row, look?.card),
      app.context && button("context", "Context", () => app.context?.open(), "The recording around it (V)"),
      app.likeness && button("like", "More like this", () => app.showLike(row), "M"),
      backend.hasLines(row, box.end - box.start) && button("lines", "LOFAR, DEMON", () => app.showLines(row)),
      button("write", "Note", () => app.askNote(row), "T"),
      rows.verdict[row] > 0 &&
        button("clear", "Clear", () => app.decide(row, "open", undefined, true), "Take the verdict away (C)"),
    ),
  ];
}
