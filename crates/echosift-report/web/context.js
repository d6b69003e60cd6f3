// The recording around an event, in which boxes can be judged, fixed, split, deleted and drawn.
// Its seconds count from the start of the recording of the card that it follows.

import { iso } from "./clock.js";
import { ContextCanvas } from "./context-canvas.js";
import { followPointer } from "./context-pointer.js";
import { byId, causeOf, element, fieldById, fill, once, press, toast } from "./dom.js";
import { verdictButtons, verdictWords } from "./event-card.js";
import { keys } from "./keys.js";
import { VERDICTS } from "./rows.js";
import { clamp, duration, hertz, line, short, whole } from "./words.js";

/** @typedef {import("./context-canvas.js").Box} Box */

/** At first the view is so many times as long as the event, but a long event only so many. */
const [WIDE, NARROW] = [30, 3];
const MINUTE = 60;
const LONGEST_S = 3600;
const MOST_BOXES = 3000;
/** The frames on offer are powers of two, in seconds. */
const FRAMES = Array.from({ length: 17 }, (_, at) => 2 ** (at - 13));

export class Context {
  /** @param {import("./app.js").App} app @param {Server} server */
  constructor(app, server) {
    this.app = app;
    this.server = server;
    this.canvas = new ContextCanvas(/** @type {HTMLCanvasElement} */ (byId("canvas")), server.colours);
    this.isOpen = false;
    this.isDrawing = false;
    /** The card that it follows, and the box that is chosen. @type {number | undefined} */
    this.followed = undefined;
    /** @type {number | undefined} */
    this.row = undefined;
    this.recording = -1;
    /** @type {Span} */
    this.time = [0, 0];
    /** @type {Span} */
    this.band = [0, 0];
    /** Whether the reviewer chose the length of the view, and its band. They then stay from card to card. */
    this.keeps = { length: false, band: false };
    /** How far the sound is known to reach, and where its recordings start. @type {Span} */
    this.ends = [-Infinity, Infinity];
    /** @type {Map<number, number>} */
    this.starts = new Map();
    /** The rows of those recordings. @type {number[]} */
    this.near = [];
    /** @type {Box[]} */
    this.boxes = [];
    /** A box that is being dragged. @type {Box | null} */
    this.draft = null;
    /** @type {{time: number, panel: number} | null} */
    this.marker = null;
    /** @type {number | null} */
    this.playhead = null;
    this.isFetching = false;
    this.isStale = false;
    this.wire();
  }

  wire() {
    const { app } = this;
    /** Gives an action to a button and, while the context is open, to a key. @param {string} id @param {string} key @param {() => unknown} action */
    const bind = (id, key, action, repeats = true) => {
      byId(id).onclick = repeats ? action : once(action);
      if (key) keys[key] = () => this.isOpen && action();
    };
    keys.v = byId("show-context").onclick = () => (this.isOpen ? this.close() : this.open());
    byId("show-context").hidden = false;
    bind("close-context", "", () => this.close());
    bind("tall", "f", () => press("tall", document.body.classList.toggle("tall")));
    bind("zoom-in", "]", () => this.zoom(0.5));
    bind("zoom-out", "[", () => this.zoom(2));
    bind("earlier", ",", () => this.pan((this.time[0] - this.time[1]) / 2));
    bind("later", ".", () => this.pan((this.time[1] - this.time[0]) / 2));
    bind("zoom-call", "", () => this.centre(NARROW * this.eventLength()));
    bind("zoom-minute", "", () => this.centre(MINUTE));
    bind("play-view", "shift+ ", () => this.play());
    bind("draw", "d", () => this.setDrawing(!this.isDrawing));
    bind("split", "/", () => this.split(), false);
    bind("delete", "delete", () => this.remove(), false);
    bind("settings", "", () => press("settings", byId("context").classList.toggle("set")));
    keys.backspace = keys.delete;
    fill(
      byId("context-verdicts"),
      {},
      verdictButtons(app, () => this.row),
    );
    fill(
      byId("frame"),
      {},
      new Option("auto", ""),
      FRAMES.map((seconds) => new Option(duration(+seconds.toPrecision(2)), String(seconds))),
    );
    for (const id of ["frame", "channels", "log", "relative"]) byId(id).onchange = () => this.refresh();
    for (const id of ["brightness", "contrast"]) byId(id).oninput = () => this.colour();
    for (const id of ["band-low", "band-high"]) {
      byId(id).onchange = () =>
        this.setBand([fieldById("band-low").valueAsNumber, fieldById("band-high").valueAsNumber]);
    }
    new ResizeObserver(() => {
      document.documentElement.style.setProperty("--dock", `${byId("context").offsetHeight}px`);
      this.refresh();
    }).observe(this.canvas.node);
    app.player.followers.push(({ recording }, time) => {
      const start = this.starts.get(recording);
      this.playhead = time === null || start === undefined ? null : start + time;
      this.draw();
    });
    followPointer(this);
  }

  open() {
    this.isOpen = true;
    byId("context").hidden = false;
    document.documentElement.style.setProperty("--dock", `${byId("context").offsetHeight}px`);
    press("show-context", true);
    this.followed = undefined;
    this.app.deck.moveTo(this.app.deck.cursor);
  }

  close() {
    this.isOpen = false;
    this.setDrawing(false);
    byId("context").hidden = true;
    press("show-context", false);
    this.app.player.stop();
  }

  /** @param {boolean} isDrawing */
  setDrawing(isDrawing) {
    this.isDrawing = isDrawing;
    press("draw", isDrawing);
    if (isDrawing) toast("Drag over the call");
  }

  eventLength() {
    const { start, end } = this.app.rows.shapeOf(this.row ?? 0);
    return Math.max(end - start, 20 / (this.band[1] - this.band[0]));
  }

  /** Shows the surroundings of the card under the cursor. @param {number | undefined} row */
  follow(row) {
    if (!this.isOpen || row === undefined) return;
    const { rows } = this.app;
    this.row = row;
    if (row === this.followed) return this.update();
    const { start, end, low, high } = rows.shapeOf(row);
    if (rows.recording[row] !== this.recording) {
      this.recording = rows.recording[row];
      this.starts = new Map([[this.recording, 0]]);
      this.ends = [-Infinity, Infinity];
      this.canvas.take(null);
    }
    const margin = high === null ? 0 : Math.max(high - (low ?? 0), 0.5 * Math.abs(high));
    if (!this.keeps.band) this.band = high === null ? [-1e12, 1e12] : [(low ?? 0) - margin, high + margin];
    const length = this.eventLength();
    const usual = Math.max(Math.min(WIDE * length, MINUTE), NARROW * length);
    const seconds = this.keeps.length ? Math.max(this.time[1] - this.time[0], 1.2 * (end - start)) : usual;
    [this.followed, this.marker] = [row, null];
    this.setTime((start + end - seconds) / 2, seconds);
    this.update();
  }

  /** Takes in changes to the rows. */
  update() {
    if (!this.isOpen || this.row === undefined) return;
    const { rows } = this.app;
    const isNear = new Uint8Array(rows.table.names.length);
    for (const recording of this.starts.keys()) isNear[recording] = 1;
    this.near = [];
    for (let row = 0; row < rows.count; row++)
      if (isNear[rows.recording[row]] && !rows.deleted[row]) this.near.push(row);
    const { start, end, low, high } = rows.shapeOf(this.row);
    fill(
      byId("chosen"),
      {},
      element("b", {}, `#${whole(rows.rank[this.row] + 1)} ${rows.labelOf(this.row)} `),
      element("span", { class: VERDICTS[rows.verdict[this.row]] }, verdictWords(rows, this.row)),
      element("span", { class: "quiet" }, line(duration(end - start), high !== null && hertz(low ?? 0, high))),
      element("span", { class: "quiet file" }, element("bdi", {}, rows.fileNames[rows.recording[this.row]])),
    );
    this.draw();
  }

  /** @param {number} start @param {number} seconds */
  setTime(start, seconds) {
    const [first, last] = this.ends;
    const length = Math.min(
      seconds,
      last - first,
      this.canvas.stretch?.longest_s ?? Infinity,
      Math.max(LONGEST_S, NARROW * this.eventLength()),
    );
    const from = clamp(start + (seconds - length) / 2, first, last - length);
    this.time = [from, from + length];
    this.refresh();
  }

  /** @param {number} seconds */
  pan(seconds) {
    this.setTime(this.time[0] + seconds, this.time[1] - this.time[0]);
  }

  /** Makes the view `factor` times as long, about a time that stays where it is. @param {number} factor @param {number} [about] */
  zoom(factor, about) {
    const [from, to] = this.time;
    const chosen = this.boxes.find(({ row }) => row === this.row);
    const still = about ?? clamp(chosen ? (chosen.start + chosen.end) / 2 : (from + to) / 2, from, to);
    const [bottom, top] = this.canvas.stretch?.whole ?? this.band;
    const seconds = Math.max(factor * (to - from), 16 / (top - bottom));
    this.keeps.length = true;
    this.setTime(still - ((still - from) * seconds) / (to - from), seconds);
  }

  /** Shows so many seconds around the chosen box. @param {number} seconds */
  centre(seconds) {
    if (this.row === undefined) return;
    const { start, end } = this.boxOf(this.row);
    this.keeps.length = true;
    this.setTime((start + end - seconds) / 2, seconds);
  }

  /** @param {Span} band */
  setBand([low, high]) {
    const [bottom, top] = this.canvas.stretch?.whole ?? [low, high];
    // An empty field gives the band back to the events.
    this.keeps.band = Math.min(high, top) - Math.max(low, bottom) > 1e-4 * (top - bottom);
    if (this.keeps.band) this.band = [Math.max(low, bottom), Math.min(high, top)];
    this.refresh();
  }

  /** @param {number} hz */
  moveBand(hz) {
    const [bottom, top] = this.canvas.stretch?.whole ?? this.band;
    const shift = clamp(hz, bottom - this.band[0], top - this.band[1]);
    this.setBand([this.band[0] + shift, this.band[1] + shift]);
  }

  /** @param {number} factor @param {number} about */
  zoomBand(factor, about) {
    this.setBand([about + factor * (this.band[0] - about), about + factor * (this.band[1] - about)]);
  }

  /** Draws what is at hand, and fetches the view. While one is on its way, only the latest waits. */
  async refresh() {
    if (!this.isOpen || this.recording < 0) return;
    this.draw();
    this.isStale = true;
    if (this.isFetching) return;
    this.isFetching = true;
    while (this.isStale) {
      this.isStale = false;
      await this.fetchView();
    }
    this.isFetching = false;
  }

  async fetchView() {
    const { canvas, recording, time, band } = this;
    const channels = fieldById("channels").value ? [+fieldById("channels").value] : [];
    const panels = channels.length || Math.min(canvas.stretch?.all_channels ?? 1, 16);
    const cells = {
      columns: Math.round(Math.min(canvas.width, 2000)),
      rows: Math.round(clamp(canvas.panelHeight(panels), 48, 512)),
    };
    const [log, relative] = ["log", "relative"].map((id) => fieldById(id).checked);
    try {
      const stretch = await this.server.context({
        recording,
        time,
        band,
        ...cells,
        channels,
        frame_s: +fieldById("frame").value || null,
        log,
        relative,
      });
      if (recording !== this.recording) return;
      const isFirst = !canvas.stretch;
      canvas.take(stretch, cells);
      byId("context-fault").replaceChildren();
      for (const [place, start] of stretch.seams) this.starts.set(place, start);
      const [first, last] = stretch.extent;
      this.ends = [
        first > time[0] ? first : this.ends[0],
        last < Math.min(time[1], time[0] + stretch.longest_s) ? last : this.ends[1],
      ];
      this.band = [Math.max(this.band[0], stretch.whole[0]), Math.min(this.band[1], stretch.whole[1])];
      this.offerChannels(stretch);
      this.colour();
      this.update();
      // The view may have run past the sound's end, or have been cut for the wrong number of panels.
      const isShort = stretch.time[1] - stretch.time[0] < 0.999 * (time[1] - time[0]);
      if (isShort || (isFirst && stretch.channels.length !== panels)) this.pan(0);
    } catch (error) {
      if (recording !== this.recording) return;
      canvas.take(null);
      byId("context-fault").textContent = `No context: ${causeOf(error)}.`;
      this.draw();
    }
  }

  /** @param {Stretch} stretch */
  offerChannels({ all_channels, frame_s }) {
    const list = /** @type {HTMLSelectElement} */ (byId("channels"));
    if (list.length !== all_channels + 1) {
      const each = Array.from({ length: all_channels }, (_, at) => new Option(String(at + 1), String(at + 1)));
      fill(list, {}, new Option(all_channels > 16 ? "first 16" : "all", ""), each);
    }
    /** @type {HTMLElement} */ (list.parentElement).hidden = all_channels < 2;
    const frames = /** @type {HTMLSelectElement} */ (byId("frame"));
    frames.options[0].text = frames.value ? "auto" : `auto, ${duration(+frame_s.toPrecision(2))}`;
    ["band-low", "band-high"].forEach((id, at) => {
      if (document.activeElement !== byId(id)) fieldById(id).value = short(this.band[at], 4);
    });
  }

  colour() {
    const [low, high] = this.canvas.stretch?.limits ?? [0, 1];
    const darkest = low - fieldById("brightness").valueAsNumber;
    this.canvas.colour([darkest, darkest + (high - low) * 2 ** -fieldById("contrast").valueAsNumber]);
    this.draw();
  }

  /** @param {number} row @returns {Box} */
  boxOf(row) {
    const { rows } = this.app;
    const [shape, shift] = [rows.shapeOf(row), this.starts.get(rows.recording[row]) ?? 0];
    const about = { row, channel: rows.channel[row], verdict: rows.verdict[row], label: rows.labelOf(row) };
    return { ...shape, ...about, start: shape.start + shift, end: shape.end + shift };
  }

  draw() {
    if (!this.isOpen) return;
    const { time, band, row, marker, playhead, draft } = this;
    const { rows } = this.app;
    const inView = this.near.filter((row) => {
      const shift = this.starts.get(rows.recording[row]) ?? NaN;
      return rows.end[row] + shift >= time[0] && rows.start[row] + shift <= time[1];
    });
    const best =
      inView.length > MOST_BOXES ? inView.sort((a, b) => rows.rank[a] - rows.rank[b]).slice(0, MOST_BOXES) : inView;
    this.boxes = best.map((row) => this.boxOf(row)).sort((a, b) => a.start - b.start);
    const boxes = draft ? [...this.boxes.filter(({ row }) => row !== draft.row), draft] : this.boxes;
    /** @type {[number, string][]} */
    const seams = [...this.starts]
      .filter(() => this.starts.size > 1)
      .map(([place, start]) => [start, rows.fileNames[place]]);
    this.canvas.draw({ time, band, boxes, row: draft?.row ?? row, seams, marker, playhead });
    Object.assign(this.canvas.node.dataset, {
      from: time[0],
      to: time[1],
      low: band[0],
      high: band[1],
      boxes: this.boxes.length,
    });
    const sound = this.canvas.stretch?.sound;
    byId("play-view").textContent =
      this.app.player.track?.row === -1 ? "■ Stop" : `▶ ${(sound && this.app.player.change(sound)) || "Play"}`;
  }

  /** @param {import("./context-canvas.js").Place} place */
  readOut(place) {
    const { clock, table } = this.app.rows;
    const [origin, level] = [table.origins[this.recording], this.canvas.level(place)];
    const decimals = clamp(Math.ceil(-Math.log10((this.time[1] - this.time[0]) / this.canvas.width)), 0, 6);
    byId("readout").textContent = line(
      `${place.time.toFixed(decimals)} s`,
      clock.dated && origin !== null && iso(clock.local(origin + place.time)).slice(11, 21),
      `${short(place.hz, 4)} Hz`,
      level !== null &&
        `${level.toFixed(0)} dB ${fieldById("relative").checked ? "over background" : "re full scale²/Hz"}`,
    );
  }

  /** Sets the marker, and chooses the box there. @param {import("./context-canvas.js").Place} place @param {number | undefined} row */
  click(place, row) {
    this.marker = place;
    this.row = row ?? this.row;
    this.readOut(place);
    this.update();
  }

  /** Plays the view from the marker, on the marker's channel; or stops. */
  play() {
    const { stretch } = this.canvas;
    if (!stretch) return;
    const { marker, recording } = this;
    const [first, last] = stretch.time;
    const from = marker && marker.time > first && marker.time < last ? marker.time : first;
    const to = Math.min(last, from + stretch.sound.time[1] - stretch.sound.time[0]);
    const heard = this.row === undefined ? undefined : this.app.gallery.peek(this.row).look?.card?.sound.channel;
    const channel = marker ? stretch.channels[marker.panel] : stretch.channels.find((number) => number === heard);
    if (last - to > 0.01 * (last - first))
      toast(`Playing only ${duration(to - from)} of it. Click further on to hear the rest`);
    this.app.player.toggle({
      row: -1,
      recording,
      sound: { ...stretch.sound, time: [from, to], channel: channel ?? stretch.channels[0] },
    });
  }

  /** The channel of a box that is drawn in a panel: as the card's is on all together or on one. @param {number} panel */
  channelFor(panel) {
    return this.app.rows.channel[this.followed ?? 0] ? (this.canvas.stretch?.channels[panel] ?? 1) : 0;
  }

  /** The recording in which a time lies. @param {number} time */
  recordingAt(time) {
    const starts = [...this.starts].sort((a, b) => a[1] - b[1]);
    return (starts.findLast(([, start]) => start <= time) ?? starts[0])[0];
  }

  /** A box in the seconds of a recording, with no more digits than a hand can give. @param {Shape} box @param {number} recording @returns {Shape} */
  shapeIn({ start, end, low, high }, recording) {
    const [from, to] = [start, end].map((time) => +(time - (this.starts.get(recording) ?? 0)).toFixed(6));
    const [bottom, top] = [low, high].map((hz) => (hz === null ? null : +hz.toPrecision(6)));
    return { start: from, end: to, low: bottom, high: top };
  }

  /** The edit that adds a box, with the other columns of `parent` if that is of the same recording. @param {Box} box @param {number | null} parent @returns {Edit} */
  addition(box, parent) {
    const recording = this.recordingAt(box.start);
    const copy = parent !== null && this.app.rows.recording[parent] === recording ? parent : null;
    const { label, channel } = box;
    const shape = this.shapeIn(box, recording);
    return {
      rows: [],
      add: { recording, channel, copy },
      shape,
      label,
      verdict: VERDICTS[box.verdict],
      bulk: false,
      note: "",
    };
  }

  /** @param {Edit[]} edits */
  async change(edits) {
    const back = await this.app.judge.make(edits);
    this.draft = null;
    this.update();
    return back;
  }

  /** Saves a missed call, as accepted with the label last used. @param {Box} box */
  async add(box) {
    this.setDrawing(false);
    const back = await this.change([this.addition({ ...box, label: this.app.lastLabel }, null)]);
    this.row = back?.[0].rows[0] ?? this.row;
    this.update();
  }

  /** Saves a box whose sides were dragged. One that now starts in another recording becomes a row of that. @param {Box} box */
  async fix(box) {
    const recording = this.app.rows.recording[box.row];
    if (this.recordingAt(box.start) === recording)
      return void this.change([{ rows: [box.row], shape: this.shapeIn(box, recording) }]);
    const note = this.app.rows.notes.get(box.row) ?? "";
    const back = await this.change([
      { rows: [box.row], deleted: true },
      { ...this.addition(box, null), note },
    ]);
    this.row = back?.[0].rows[0] ?? this.row;
    this.update();
  }

  /** Cuts the chosen box in two: at the marker if that is within it, or else in the middle. */
  split() {
    if (this.row === undefined || this.app.rows.deleted[this.row]) return;
    const [box, time] = [this.boxOf(this.row), this.marker?.time ?? NaN];
    const at = time > box.start && time < box.end ? time : (box.start + box.end) / 2;
    const first = { rows: [box.row], shape: this.shapeIn({ ...box, end: at }, this.app.rows.recording[box.row]) };
    this.change([first, { ...this.addition({ ...box, start: at }, box.row), bulk: this.app.rows.bulk[box.row] > 0 }]);
  }

  remove() {
    if (this.row !== undefined && !this.app.rows.deleted[this.row]) this.change([{ rows: [this.row], deleted: true }]);
  }
}
