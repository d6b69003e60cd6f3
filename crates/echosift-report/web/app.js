// The page of events, whether a report or a review: what its keys and buttons do.

import { roundStep } from "./chart.js";
import { Context } from "./context.js";
import { Deck } from "./deck.js";
import { askText, showLines } from "./dialogs.js";
import { byId, causeOf, element, fieldById, fill, isNarrow, note, once, press, toast } from "./dom.js";
import { eventCard } from "./event-card.js";
import { Filters, SHOWN } from "./filters.js";
import { Gallery } from "./gallery.js";
import { Judge } from "./judge.js";
import { keys } from "./keys.js";
import { Kinds, quantile, spreadOver } from "./kinds.js";
import { Likeness } from "./likeness.js";
import { Overview } from "./overview.js";
import { Player } from "./player.js";
import { drawPrecision } from "./precision.js";
import { byPeriod, ordered, PERIODS } from "./queue.js";
import { QuickLabels } from "./quick-labels.js";
import { ACCEPTED, OPEN, REJECTED, Rows, UNSURE, VERDICTS } from "./rows.js";
import { Selection } from "./selection.js";
import { plural, short, whole } from "./words.js";

/** Up to this many rows, the charts follow each verdict. Past it they would hold up the next, and wait for a pause. */
const QUICK_ROWS = 20_000;
/** That pause, in milliseconds a row. */
const PAUSE = 0.005;
/** The most accepted rows, and rejected ones, that a ranking learns from. */
const EXAMPLES = 128;
/** A table of about this many rows, with no verdict yet, opens on its kinds even if they have to be found. */
const SORTED_AT_ONCE = [100, 20_000];

export class App {
  /** @param {Backend} backend @param {Rows} rows */
  constructor(backend, rows) {
    this.backend = backend;
    this.rows = rows;
    this.player = new Player(backend);
    this.gallery = new Gallery(backend, (row) => rows.shapeOf(row));
    /** @type {Deck} */
    this.deck = new Deck(
      this.gallery,
      this.player,
      (row) => rows.recording[row],
      (row) => eventCard(this, row),
    );
    this.selection = new Selection(this.deck);
    this.judge = new Judge(backend, rows, (news) => this.takeNews(news));
    this.filters = new Filters(rows, () => this.list());
    this.overview = new Overview(rows, (span) => {
      this.filters.setTimes(span);
      this.list();
    });
    this.quickLabels = new QuickLabels(backend, rows, (label, byMouse) => this.act("accepted", label, byMouse));
    this.likeness = backend.server && new Likeness(backend.server, rows.count);
    /** @type {Context | undefined} */
    this.context = backend.server && new Context(this, backend.server);
    /** @type {Kinds} */
    this.kinds = new Kinds(this);
    /** The row that "more like this" was asked of. */
    this.example = -1;
    this.lastLabel = "";
    this.labelCount = 0;
    /** Counts the lists asked for, so that a slow one does not replace a later one. */
    this.listings = 0;
    this.chartTimer = 0;
    /** Whether the cursor waits for a new list. A key would then judge the same card again. */
    this.isWaiting = false;
    this.deck.onpoint = () => this.context?.follow(this.deck.row);
    this.gallery.onready = (row) => (this.kinds.isShown ? this.kinds.redraw(row) : this.deck.redraw(row));
    this.wire();
  }

  /** The row that keys act on: the box that is chosen in the context, or else the cursor's. */
  get row() {
    return this.context?.isOpen ? this.context.row : this.deck.row;
  }

  wire() {
    const { backend, rows, selection, context } = this;
    Object.assign(keys, {
      a: () => this.act("accepted"),
      r: () => this.act("rejected"),
      s: () => this.act("unsure"),
      c: () => this.act("open"),
      l: () => (selection.rows.size ? this.askLabelFor([...selection.rows]) : this.askLabel(this.row)),
      t: () => this.row !== undefined && this.askNote(this.row),
      m: () => this.row !== undefined && this.showLike(this.row),
      n: () => this.nextOpen(this.deck.cursor + 1),
      " ": () => this.deck.play(this.row),
      escape: () => {
        if (context?.isDrawing) context.setDrawing(false);
        else if (selection.rows.size) selection.set([]);
        else if (this.row !== this.deck.row) context?.follow(this.deck.row);
        else context?.close();
      },
    });
    // The kinds hide the cards, so no key may act on those.
    for (const [name, action] of Object.entries(keys)) keys[name] = () => this.kinds.isShown || action();
    keys.u = keys["control+z"] = byId("undo").onclick = () => this.travel(false);
    keys.y = keys["control+y"] = keys["control+shift+z"] = byId("redo").onclick = () => this.travel(true);
    for (const verdict of VERDICTS) byId(`all-${verdict}`).onclick = once(() => this.act(verdict));
    byId("all-label").onclick = keys.l;
    byId("shared").onclick = () => this.shareAxes(!this.gallery.style.axes);
    byId("axes").onchange = () => this.shareAxes(true, false);
    byId("rerank").onclick = () => this.list();
    byId("unlike").onclick = () => this.setOrder("down");
    byId("order").onchange = byId("presence").onchange = () => this.list();
    addEventListener("resize", () => this.drawCharts());
    byId("charts").ontoggle = byId("side").ontoggle = () => this.drawCharts();
    new ResizeObserver(() =>
      document.documentElement.style.setProperty("--bar", `${byId("bar").offsetHeight}px`),
    ).observe(byId("bar"));

    const orders = /** @type {HTMLSelectElement} */ (byId("order")).options;
    if (!rows.table.ranked_by) [orders[0].text, orders[1].text] = ["As in the table", "Last row first"];
    byId("presence").hidden = !rows.clock.dated;
    this.filters.offer("pictured", backend.file?.outOfRoom);
    document.body.classList.add(backend.file ? "report" : "served");
    if (!backend.file) return;
    const { download, outOfRoom, pictured } = backend.file;
    orders.namedItem("learn")?.remove();
    this.filters.field("pictured").defaultChecked = outOfRoom > 0 && pictured.size > 0;
    keys["control+s"] = byId("download").onclick = () => download(rows);
  }

  /** @param {News} news */
  takeNews({ edits, keys: stored }) {
    const { rows, deck, gallery } = this;
    this.quickLabels.update(stored, edits.length > 0);
    if (!edits.length) return;
    if (this.labelCount !== rows.labels.length) this.filters.listLabels();
    this.labelCount = rows.labels.length;
    for (const edit of edits) if (edit.shape) gallery.held.delete(edit.rows[0]);
    if (this.kinds.isShown) this.kinds.draw();
    else if (edits.length > 1 || edits[0].rows.length > 1 || edits[0].shape) {
      // Drawing the page points the context at the cursor again, away from a neighbour that is being worked on.
      const chosen = this.context?.row;
      deck.drawPage();
      if (this.context) this.context.row = chosen;
    } else deck.redraw(edits[0].rows[0]);
    this.context?.update();
    this.drawTally();
    this.drawChartsSoon();
  }

  drawTally() {
    const counts = this.rows.tally();
    const parts = [ACCEPTED, REJECTED, UNSURE, OPEN].filter((verdict) => verdict !== UNSURE || counts[verdict]);
    /** @param {number} verdict */
    const part = (verdict) =>
      element(
        "span",
        { class: VERDICTS[verdict] },
        `${whole(counts[verdict])} ${verdict ? VERDICTS[verdict] : "not reviewed"}`,
      );
    fill(byId("tally"), {}, parts.map(part));
  }

  drawChartsSoon() {
    clearTimeout(this.chartTimer);
    if (this.rows.count <= QUICK_ROWS) this.drawCharts();
    else this.chartTimer = setTimeout(() => this.drawCharts(), PAUSE * this.rows.count);
  }

  drawCharts(marks = this.filters.marks()) {
    const { filters } = this;
    this.overview.draw(marks, filters.range("from", "to"), filters.recordings());
    drawPrecision(this.rows, marks, filters.range("lowScore", "highScore")[0], (score) => {
      filters.field("lowScore").value = String(score);
      this.list();
    });
  }

  /** The rows by their likeness to the example, or to what has been accepted; or nothing if that is not the order. @param {string} order */
  async liked(order) {
    const { rows, likeness } = this;
    if (order === "like") return likeness?.rank([this.example], []);
    if (order !== "learn") return undefined;
    await this.judge.last;
    // A verdict on one row is surer than one on many, so those only fill up the examples.
    const [like, unlike] = [ACCEPTED, REJECTED].map((verdict) => {
      const all = rows.where((row) => rows.verdict[row] === verdict);
      const [alone, bulk] = [0, 1].map((isBulk) => all.filter((row) => rows.bulk[row] === isBulk));
      return [...spreadOver(alone, EXAMPLES), ...spreadOver(bulk, Math.max(EXAMPLES - alone.length, 0))];
    });
    return like.length
      ? likeness?.rank(like, unlike)
      : void toast("Accept a few calls, and the rest will be ranked by them");
  }

  /** Lists the rows afresh. Only the reviewer asks for that, so a card never leaves from under the cursor. */
  async list({ keepsCharts = false } = {}) {
    const { rows, deck, backend } = this;
    const [order, period, listing] = [fieldById("order").value, fieldById("presence").value, ++this.listings];
    const isLiked = order === "like" || order === "learn";
    const liked = isLiked
      ? await this.liked(order).catch((error) => void toast(`No ranking: ${causeOf(error)}`))
      : null;
    if (listing !== this.listings) return;
    const marks = this.filters.marks();
    const pictured = this.filters.field("pictured").checked ? backend.file?.pictured : undefined;
    // What has a verdict has taught the ranking, and would only come first again.
    const hidesJudged = order === "learn" && !period && !this.filters.field("verdict").value;
    const shown = rows.where(
      (row) => marks[row] & SHOWN && (!pictured || pictured.has(row)) && !(hidesJudged && rows.verdict[row]),
    );
    let list = ordered(rows, shown, order, liked ?? null);
    let status = order === "like" ? `The most like #${whole(rows.rank[this.example] + 1)} first.` : "";
    if (order === "learn") status = "Ranked by your verdicts, and again after each page.";
    if (period) {
      const presence = byPeriod(rows, list, PERIODS[period]);
      list = presence.list;
      status = `${plural(presence.present, period)} confirmed, ${whole(presence.absent)} with none accepted, ${whole(presence.left)} to go. ${status}`;
    }
    byId("status").hidden = !status;
    byId("status-words").textContent = status;
    byId("rerank").hidden = order !== "learn";
    byId("unlike").hidden = !isLiked;
    this.selection.set([]);
    const hidden = pictured && marks.some((mark) => mark & SHOWN);
    const empty = hidden
      ? "None of the rows that match has a picture. Untick that filter to list them."
      : "No row matches the filters.";
    deck.show(list, empty, period ? list.findIndex((row) => !rows.verdict[row]) : 0);
    if (keepsCharts) this.drawChartsSoon();
    else this.drawCharts(marks);
  }

  /** @param {string} order */
  async setOrder(order) {
    fieldById("order").value = order;
    await this.list();
    this.deck.moveTo(this.deck.cursor);
  }

  /** @param {number} row */
  showLike(row) {
    if (!this.likeness) return;
    this.example = row;
    this.setOrder("like");
  }

  /** @param {number} kind */
  async showKind(kind) {
    this.filters.form.reset();
    this.filters.field("kind").value = String(kind);
    this.kinds.show(false);
    await this.list();
    this.deck.moveTo(0);
  }

  /** @param {number} row */
  showLines(row) {
    const { rows } = this;
    showLines(`#${whole(rows.rank[row] + 1)} in ${rows.fileNames[rows.recording[row]]}`, (kind) =>
      this.backend.lines(row, kind),
    );
  }

  /** Gives all cards one length and band: those typed, or else ones that `suit` nine in ten of the rows listed. @param {boolean} isShared */
  shareAxes(isShared, suit = true) {
    const { rows } = this;
    const fields = ["axes-seconds", "axes-low", "axes-high"].map(fieldById);
    if (suit) {
      const sample = spreadOver(this.deck.rows, 500);
      const top =
        quantile(
          sample.map((row) => rows.high[row]),
          0.9,
        ) || (this.gallery.peek(sample[0]).look?.card?.band[1] ?? 1000) / 1.25;
      const bottom =
        quantile(
          sample.map((row) => rows.low[row]),
          0.1,
        ) || 0;
      const [seconds, step] = [
        1.6 *
          quantile(
            sample.map((row) => rows.end[row] - rows.start[row]),
            0.9,
          ),
        roundStep((top - bottom) / 8),
      ];
      const band = [step * Math.floor(bottom / step - 1), step * Math.ceil(top / step + 1)];
      [Math.max(seconds, 100 / (top - bottom)), bottom < 0 ? band[0] : Math.max(band[0], 0), band[1]].forEach(
        (value, at) => {
          fields[at].value = short(value, at ? 6 : 2);
        },
      );
    }
    const [seconds, low, high] = fields.map((field) => field.valueAsNumber);
    if (isShared && !(seconds > 0 && high > low)) return toast("The axes need a length, and a band from low to high");
    press("shared", isShared);
    byId("axes").hidden = !isShared;
    this.gallery.restyle({ axes: isShared ? { seconds, band: [low, high] } : null });
    this.deck.drawPage();
  }

  /** Gives a verdict to the selection, or else to the row at hand. @param {Verdict} verdict @param {string} [label] */
  act(verdict, label, byMouse = false) {
    if (this.selection.rows.size) this.decideAll([...this.selection.rows], verdict, label);
    // A card that has scrolled out of sight is shown first, and judged at the next press.
    else if (this.context?.isOpen || this.deck.ensureSeen()) this.decide(this.row, verdict, label, byMouse);
  }

  /** Gives a row a verdict, and moves on if it is the cursor's. @param {number | undefined} row @param {Verdict} verdict @param {string} [label] */
  async decide(row, verdict, label, byMouse = false) {
    const { rows, deck } = this;
    if (row === undefined || rows.deleted[row] || this.isWaiting) return;
    this.lastLabel = label ?? ((verdict === "accepted" && rows.labelOf(row)) || this.lastLabel);
    const given = verdict === "open" ? rows.labels[rows.firstLabel[row]] : label;
    const saving = this.judge.make([{ rows: [row], verdict, label: given, bulk: false }]);
    const movesOn = row === deck.row && verdict !== "open";
    const isLast = deck.cursor + 1 === deck.rows.length;
    const endsPage = isLast || (deck.cursor + 1) % deck.pageSize === 0;
    const skips = fieldById("presence").value && verdict === "accepted";
    const reranks = fieldById("order").value === "learn" && endsPage && !fieldById("presence").value;
    const waits = movesOn && (skips || reranks);
    if (waits) this.isWaiting = true;
    else if (movesOn) deck.moveTo(deck.cursor + 1, byMouse);
    if (!(await saving)) this.goTo(row);
    else if (movesOn && reranks) await this.setOrder("learn");
    else if (movesOn && fieldById("presence").value) await this.skipOn(row, byMouse);
    else if (movesOn && isLast)
      toast(`That was the last one here.${this.backend.file ? " Download the table to keep your work." : ""}`);
    if (waits) this.isWaiting = false;
  }

  /** In presence work, lists what is left to do after a verdict on `row`, and goes to the next of it. @param {number} row @param {boolean} byMouse */
  async skipOn(row, byMouse) {
    const { deck } = this;
    const isAccepted = this.rows.verdict[row] === ACCEPTED;
    const next = deck.row;
    await this.list({ keepsCharts: true });
    if (isAccepted) this.nextOpen(deck.rows.indexOf(row) + 1);
    else deck.moveTo(Math.max(deck.rows.indexOf(next ?? row), 0), byMouse);
  }

  /** Gives many rows a verdict that is marked as bulk. One that was judged alone keeps its own. @param {number[]} many @param {Verdict} verdict @param {string} [label] */
  async decideAll(many, verdict, label) {
    const { rows } = this;
    const free = many.filter((row) => !rows.deleted[row] && (!rows.verdict[row] || rows.bulk[row]));
    const spared =
      many.length > free.length
        ? ` ${whole(many.length - free.length)} that you judged one by one stay as they were.`
        : "";
    /** @type {Map<string | undefined, number[]>} */
    const groups = new Map();
    for (const row of free) {
      const given = verdict === "open" ? rows.labels[rows.firstLabel[row]] : label;
      if (!groups.get(given)?.push(row)) groups.set(given, [row]);
    }
    const edits = [...groups].map(([label, rows]) => ({ rows, verdict, label, bulk: verdict !== "open" }));
    if (edits.length && !(await this.judge.make(edits))) return;
    this.lastLabel = label ?? this.lastLabel;
    this.selection.set([]);
    toast(`${plural(free.length, "row")} ${verdict === "open" ? "cleared" : `${verdict} in bulk`}.${spared}`);
  }

  /** @param {number | undefined} row */
  askLabel(row, byMouse = false) {
    if (row === undefined) return;
    const asked = {
      question: "Accept this as",
      verb: "Accept",
      placeholder: this.rows.labelOf(row),
      choices: this.quickLabels.all(),
    };
    askText(asked, (label) => this.decide(row, "accepted", label || undefined, byMouse));
  }

  /** @param {number[]} many */
  askLabelFor(many) {
    const asked = {
      question: `Accept ${plural(many.length, "row")} as`,
      verb: "Accept all",
      choices: this.quickLabels.all(),
    };
    askText(asked, (label) => this.decideAll(many, "accepted", label || undefined));
  }

  /** @param {number} row */
  askNote(row) {
    const asked = {
      question: `A note on #${whole(this.rows.rank[row] + 1)}`,
      verb: "Save",
      value: this.rows.notes.get(row),
    };
    askText(asked, (note) => this.judge.make([{ rows: [row], note }]));
  }

  /** Undoes or redoes, and shows the row that changed. @param {boolean} forwards */
  async travel(forwards) {
    const back = await this.judge.travel(forwards);
    if (!back) return;
    const changed = back.flatMap((edit) => edit.rows);
    if (fieldById("presence").value) await this.list({ keepsCharts: true });
    if (changed.length === 1 && !this.kinds.isShown && back[0].verdict) this.goTo(changed[0]);
    else toast(`${forwards ? "Redone" : "Undone"}, in ${plural(changed.length, "row")}`);
  }

  /** Shows a row: in the context if that has it, or else as a card, even if the list had dropped it. @param {number} row */
  goTo(row) {
    const { deck, context } = this;
    if (context?.isOpen && row === context.row) return;
    if (!deck.rows.includes(row)) deck.show(deck.rows.toSpliced(deck.cursor, 0, row), deck.empty, deck.cursor);
    deck.moveTo(deck.rows.indexOf(row));
  }

  /** Goes to the next row with no verdict, from an index on and then from the top. @param {number} from */
  nextOpen(from) {
    const { deck, rows } = this;
    /** @param {number} row */
    const isOpen = (row) => !rows.verdict[row] && !rows.deleted[row];
    const later = deck.rows.findIndex((row, index) => index >= from && isOpen(row));
    const index = later < 0 ? deck.rows.findIndex(isOpen) : later;
    if (index < 0) toast("Every row here has a verdict");
    else deck.moveTo(index);
  }
}

/** The notes under the heading. @param {Backend} backend @param {Rows} rows */
function writeNotes({ table, file, notes }, rows) {
  if (file?.outOfRoom && file.pictured.size) {
    const [top, count] = [rows.ranking.findIndex((row) => !file.pictured.has(row)), file.pictured.size];
    const which =
      top > 0
        ? `: the first ${whole(top)} in rank${count > top ? `, and ${whole(count - top)} from further down` : ""}`
        : "";
    note(
      `${whole(count)} of ${whole(rows.count)} rows carry a picture and sound${which}. “echosift review” shows every one.`,
    );
  }
  if (file && rows.count && !file.pictured.size) note("No row carries a picture or sound.");
  if (table.ranked_by === "probability")
    note(
      "For a wrong class, give the right one with Label. Background (R) makes a clip an example of no class at all.",
    );
  if (table.failed) note(`${plural(table.failed, "file")} could not be analysed in full.`, table.failures);
  for (const [text, items] of notes) note(text, items);
  if (table.caveats.length) note("Effort or clocks had to be assumed.", table.caveats);
}

/** @param {Backend} backend */
export async function start(backend) {
  document.title = byId("title").textContent = backend.title;
  // On a narrow screen they would push the cards out of sight.
  for (const id of ["charts", "side"]) byId(id).toggleAttribute("open", !isNarrow());
  const rows = await Rows.load(backend);
  const app = new App(backend, rows);
  await app.judge.listen();
  writeNotes(backend, rows);
  document.body.classList.remove("opening");
  app.drawTally();
  await app.list();
  if (!rows.count) {
    const advice =
      "To find fainter sounds, raise --false-alarms-per-hour, or give the --band and --duration that you expect.";
    app.deck.show([], `There are no events in this table. ${advice}`);
    document.body.classList.add("empty");
  }
  // A review carries on where it stopped, and a new one starts from the kinds of sound.
  const firstOpen = app.deck.rows.findIndex((row) => !rows.verdict[row]);
  const canSort =
    app.likeness &&
    rows.table.ranked_by === "score" &&
    rows.count >= SORTED_AT_ONCE[0] &&
    rows.count <= SORTED_AT_ONCE[1];
  if (firstOpen > 0) app.deck.moveTo(firstOpen);
  if (rows.tally()[OPEN] === rows.count && (app.kinds.exist() || canSort)) app.kinds.show(true);
}
