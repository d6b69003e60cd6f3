// The page of an evaluation: its figures, the confusion matrix, and recordings to listen to.

const { evaluation } = data;
const { classes, confusion, recordings } = evaluation;
const rowsWhere = (holds) => [...recordings.keys()].filter((row) => holds(recordings[row]));
const interval = ({ accuracy_interval }) => accuracy_interval.map((end) => percent(end)).join(" to ");

function drawCard(row) {
  const { file, start_s, end_s, truth, nearest, label, probability, group, fold } = recordings[row];
  const right = truth === nearest;
  const facts = [
    `probability ${probability.toFixed(2)}`,
    label !== nearest && `labelled ${label}`,
    duration(end_s - start_s),
    `fold ${fold}`,
    group !== file && `group ${group}`,
  ];
  const answer = right ? truth : `${truth}, taken for ${nearest}`;
  return [
    right ? "accepted" : "",
    element("div", { class: "answer" }, answer),
    spectrogram(row, 0, null, right ? "only a few right answers of each class have them" : "the page had no room for this row"),
    element("div", { class: "facts" }, facts.filter(Boolean).map((fact) => element("span", {}, fact))),
    element("div", { class: "where", title: file }, fileName(file)),
    element("div", { class: "actions" }, playButton(row)),
  ];
}

const deck = new Deck(drawCard);

function list(heading, rows, button) {
  document.querySelector("[aria-pressed]")?.removeAttribute("aria-pressed");
  button?.setAttribute("aria-pressed", "true");
  byId("showing").textContent = heading;
  byId("mistakes").hidden = !button;
  deck.show(rows, "Every recording was named rightly. Choose a cell of the matrix to hear some.");
}

const listMistakes = () => list("Mistakes, the surest first", rowsWhere(({ truth, nearest }) => truth !== nearest));

function confusionCell(count, truth, nearest, all) {
  if (!count) return element("td", { class: "count" });
  const heading = truth === nearest ? `${truth}, named rightly` : `${truth}, taken for ${nearest}`;
  const onclick = ({ target }) => {
    list(heading, rowsWhere((outcome) => outcome.truth === truth && outcome.nearest === nearest), target);
    deck.moveTo(0);
  };
  const colour = `color-mix(in srgb, var(${truth === nearest ? "--accent" : "--rejected"}) ${10 + (50 * count) / all}%, transparent)`;
  return element("td", { class: "count", style: `background: ${colour}` }, element("button", { type: "button", title: heading, onclick }, whole(count)));
}

function drawConfusion() {
  const row = (truth, index) => {
    const [counts, recall] = [confusion[index], evaluation.recall[index]];
    const all = counts.reduce((sum, count) => sum + count, 0);
    const meter = element("span", { class: "meter" }, element("i", { style: `width: ${percent(recall)}` }));
    return element(
      "tr",
      {},
      element("th", { scope: "row", title: truth }, truth),
      counts.map((count, column) => confusionCell(count, truth, classes[column], all)),
      element("td", { class: "recall" }, recall === null ? "not tested" : [meter, `${percent(recall)} of ${whole(all)}`]),
    );
  };
  const answers = classes.map((name) => element("th", { scope: "col", class: "class", title: name }, element("span", {}, name)));
  const head = element("tr", {}, element("th", { class: "quiet" }, "true"), answers, element("th", { class: "quiet" }, "recall"));
  byId("confusion").classList.toggle("many", classes.join("").length > 30);
  byId("confusion").append(element("thead", {}, head), element("tbody", {}, classes.map(row)));
}

function drawFigures() {
  const figure = (name, share, words) =>
    element("div", { class: "panel" }, element("h2", {}, name), element("b", {}, percent(share, 1)), element("span", { class: "quiet" }, words));
  const paper = evaluation.paper_protocol;
  fill(byId("figures"), {}, [
    figure("Accuracy", evaluation.accuracy, `95% interval ${interval(evaluation)}`),
    figure("Balanced accuracy", evaluation.balanced_accuracy, "the mean of the recalls"),
    figure("Accuracy by piece", evaluation.piece_accuracy, `${plural(evaluation.pieces, "piece")}, each judged alone`),
    figure("Called unknown", evaluation.unknown_share, "counted by their nearest class"),
    paper && figure("With recordings not held out", paper.piece_accuracy, "random pieces; no guide to new recordings"),
  ]);
}

function drawCompared() {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const figures = (one) => [one.pipeline, percent(one.accuracy, 1), interval(one), percent(one.balanced_accuracy, 1)];
  const rows = [evaluation, ...evaluation.compared].map((one) => row("td", figures(one)));
  byId("compared").hidden = rows.length < 2;
  byId("compared").querySelector("table").append(row("th", ["pipeline", "accuracy", "95% interval", "balanced"]), ...rows);
}

const heldOut = { fold: "the data's own folds", group: "whole groups held out", file: "whole files held out" }[evaluation.split];
byId("summary").textContent = [
  evaluation.pipeline,
  `${plural(recordings.length, "recording")} in ${plural(evaluation.groups, "group")}`,
  `${plural(evaluation.folds, "fold")}, ${heldOut}`,
].join(" · ");
evaluation.warnings.forEach((warning) => note(warning));
noteFaults();
drawFigures();
drawConfusion();
drawCompared();
listMistakes();
byId("mistakes").onclick = listMistakes;
