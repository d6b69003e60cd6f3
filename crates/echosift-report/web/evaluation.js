// The page of an evaluation: its figures, each method's confusion matrix, and recordings to listen to.

import { cardFacts } from "./card.js";
import { Deck } from "./deck.js";
import { button, byId, element, fill, note, within } from "./dom.js";
import { Gallery } from "./gallery.js";
import { about, faultNotes, packedMedia, unpack } from "./packed.js";
import { Player } from "./player.js";
import { duration, line, percent, plural, shortNames, whole } from "./words.js";

/** `rows` has, for each method's each outcome, the row of its clip. `recording` has each row's. */
const data = /** @type {{methods: Evaluation[], rows: number[][], recording: number[]}} */ (
  await unpack("data").json()
);
const UNKNOWN = "unknown";
const files = [...new Set(data.methods.flatMap(({ recordings }) => recordings.map(({ file }) => file)))];
const fileNames = new Map(shortNames(files).map((name, at) => [files[at], name]));

/** The outcomes of the method that is shown, by row, the surest first. @type {Map<number, Outcome>} */
let outcomes = new Map();

const media = packedMedia(
  (row) => [["row", String(row)]],
  (row) => about.faults[data.recording[row]] ?? "the page had no room for it; see --pictures and --megabytes",
);
const gallery = new Gallery(media, () => null);
/** @type {Deck} */
const deck = new Deck(gallery, new Player(media), (row) => data.recording[row], drawCard);

/** @param {number} row @returns {[string, ...HTMLElement[]]} */
function drawCard(row) {
  const { file, start_s, end_s, truth, nearest, label, probability, group, fold } = /** @type {Outcome} */ (
    outcomes.get(row)
  );
  const { look, node } = gallery.peek(row);
  const facts = [
    `probability ${probability.toFixed(2)}`,
    label !== nearest && `labelled ${label}`,
    duration(end_s - start_s),
    `fold ${fold}`,
    group !== file && `group ${group}`,
  ];
  return [
    truth === nearest ? "accepted" : "",
    element("div", { class: "answer" }, truth === nearest ? truth : `${truth}, taken for ${nearest}`),
    node,
    element(
      "div",
      { class: "facts" },
      facts.filter(Boolean).map((fact) => element("span", {}, fact)),
      cardFacts(look?.card, [start_s, end_s]),
    ),
    element("div", { class: "where", title: file }, fileNames.get(file)),
    element("div", { class: "more" }, deck.playButton(row, look?.card)),
  ];
}

/** Lists the outcomes for which something `holds`. @param {string} heading @param {(outcome: Outcome) => boolean} holds @param {Element} chosen */
function list(heading, holds, chosen, empty = "") {
  for (const other of document.querySelectorAll("#confusion [aria-pressed], #lists [aria-pressed]"))
    other.removeAttribute("aria-pressed");
  chosen.setAttribute("aria-pressed", "true");
  byId("showing").textContent = heading;
  deck.show(
    [...outcomes].filter(([, outcome]) => holds(outcome)).map(([row]) => row),
    empty,
  );
}

const listMistakes = () =>
  list(
    "Mistakes, the surest first",
    ({ truth, nearest }) => truth !== nearest,
    byId("mistakes"),
    "Every recording was named rightly. Choose a cell of the matrix to hear some.",
  );

/** @param {number} count @param {string} truth @param {string} nearest @param {number} all */
function confusionCell(count, truth, nearest, all) {
  if (!count) return element("td", { class: "count" });
  const heading = truth === nearest ? `${truth}, named rightly` : `${truth}, taken for ${nearest}`;
  const choose = () => {
    list(heading, (outcome) => outcome.truth === truth && outcome.nearest === nearest, cell);
    deck.moveTo(0);
  };
  const cell = button("", whole(count), choose, heading);
  const colour = `color-mix(in srgb, var(${truth === nearest ? "--accent" : "--rejected"}) ${10 + (50 * count) / all}%, transparent)`;
  return element("td", { class: "count", style: `background: ${colour}` }, cell);
}

/** @param {Evaluation} method */
function drawConfusion({ classes, confusion, recall }) {
  /** @param {string} truth @param {number} index */
  const row = (truth, index) => {
    const [counts, share] = [confusion[index], recall[index]];
    const all = counts.reduce((sum, count) => sum + count, 0);
    const meter = element("span", { class: "meter" }, element("i", { style: `width: ${percent(share ?? 0)}` }));
    return element(
      "tr",
      {},
      element("th", { scope: "row", title: truth }, truth),
      counts.map((count, column) => confusionCell(count, truth, classes[column], all)),
      element("td", { class: "recall" }, share === null ? "not tested" : [meter, `${percent(share)} of ${whole(all)}`]),
    );
  };
  const answers = classes.map((name) =>
    element("th", { scope: "col", class: "class", title: name }, element("span", {}, name)),
  );
  const head = element(
    "tr",
    {},
    element("th", { class: "quiet" }, "true"),
    answers,
    element("th", { class: "quiet" }, "recall"),
  );
  byId("confusion").classList.toggle("many", classes.join("").length > 30);
  fill(byId("confusion"), {}, element("thead", {}, head), element("tbody", {}, classes.map(row)));
}

/** @param {Evaluation} method */
const interval = ({ accuracy_interval }) => accuracy_interval.map((end) => percent(end)).join(" to ");

/** @param {Evaluation} method */
function drawFigures(method) {
  /** @param {string} name @param {number} share @param {string} words */
  const figure = (name, share, words) =>
    element(
      "div",
      { class: "panel" },
      element("h2", {}, name),
      element("b", {}, percent(share, 1)),
      element("span", { class: "quiet" }, words),
    );
  const paper = method.paper_protocol;
  fill(byId("figures"), {}, [
    figure("Accuracy", method.accuracy, `95% interval ${interval(method)}`),
    figure("Balanced accuracy", method.balanced_accuracy, "the mean of the recalls"),
    figure("Accuracy by piece", method.piece_accuracy, `${plural(method.pieces, "piece")}, each judged alone`),
    figure("Called unknown", method.unknown_share, "counted by their nearest class"),
    paper && figure("With recordings not held out", paper.piece_accuracy, "random pieces; no guide to new recordings"),
  ]);
}

/** @param {number} chosen */
function drawCompared(chosen) {
  /** @param {string} tag @param {import("./dom.js").Child[]} cells */
  const row = (tag, cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element(tag, {}, cell)),
    );
  const rows = data.methods.map((method, index) => {
    const name = button("", method.pipeline, () => show(index));
    name.setAttribute("aria-pressed", String(index === chosen));
    return row("td", [name, percent(method.accuracy, 1), interval(method), percent(method.balanced_accuracy, 1)]);
  });
  byId("compared").hidden = rows.length < 2;
  fill(within(byId("compared"), "table"), {}, row("th", ["pipeline", "accuracy", "95% interval", "balanced"]), rows);
}

/** Shows one of the methods. @param {number} index */
function show(index) {
  const method = data.methods[index];
  outcomes = new Map(method.recordings.map((outcome, at) => [data.rows[index][at], outcome]));
  const heldOut = { fold: "the data's own folds", group: "whole groups held out", file: "whole files held out" }[
    method.split
  ];
  byId("summary").textContent = line(
    method.pipeline,
    `${plural(method.recordings.length, "recording")} in ${plural(method.groups, "group")}`,
    `${plural(method.folds, "fold")}, ${heldOut}`,
  );
  byId("unknown").textContent =
    `Called unknown (${whole(method.recordings.filter(({ label }) => label === UNKNOWN).length)})`;
  drawFigures(method);
  drawConfusion(method);
  drawCompared(index);
  listMistakes();
}

document.title = byId("title").textContent = about.title;
for (const warning of data.methods[0].warnings) note(warning);
for (const [text, items] of faultNotes()) note(text, items);
byId("mistakes").onclick = listMistakes;
byId("unknown").onclick = () =>
  list("Called unknown", ({ label }) => label === UNKNOWN, byId("unknown"), "No recording was called unknown.");
document.body.classList.remove("opening");
show(0);
