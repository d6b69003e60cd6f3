// Draws the context: a panel for each channel, with axes, boxes, a marker and the playhead.

import { scale } from "./chart.js";
import { bytesOf } from "./dom.js";
import { frequencyUnit, short } from "./words.js";

const MARGIN = { left: 46, right: 6, top: 2, bottom: 18, gap: 4 };
/** The outline of a box, by its verdict. */
const OUTLINES = ["#6ff3ff", "#45f0a8", "#ff9270", "#ffd84d"];
/** A box is at least so many pixels wide, or it would hide its click. */
const NARROWEST = 7;
const NO_SOUND = 255;

/** A box as it is drawn, in the time of the view. @typedef {Shape & {row: number, channel: number, verdict: number, label: string}} Box */
/** A place on the canvas. @typedef {{x: number, y: number, panel: number, time: number, hz: number}} Place */

export class ContextCanvas {
  /** @param {HTMLCanvasElement} node @param {number[]} colours */
  constructor(node, colours) {
    this.node = node;
    this.colours = colours;
    /** What the server last sent. It is moved and stretched to fit the view until the next comes. @type {Stretch | null} */
    this.stretch = null;
    /** @type {Uint8Array[]} */
    this.levels = [];
    /** @type {OffscreenCanvas[]} */
    this.pictures = [];
    this.cells = { columns: 1, rows: 1 };
    this.time = scale([0, 1]);
    this.band = scale([0, 1]);
  }

  get width() {
    return Math.max(this.node.clientWidth - MARGIN.left - MARGIN.right, 1);
  }

  /** The height of each of so many panels. */
  panelHeight(panels = this.levels.length || 1) {
    return Math.max((this.node.clientHeight - MARGIN.top - MARGIN.bottom + MARGIN.gap) / panels - MARGIN.gap, 1);
  }

  /** @param {number} time */
  x(time) {
    return MARGIN.left + this.time.share(time) * this.width;
  }

  /** @param {number} panel */
  top(panel) {
    return MARGIN.top + panel * (this.panelHeight() + MARGIN.gap);
  }

  /** @param {number} panel @param {number} hz */
  y(panel, hz) {
    return this.top(panel) + (1 - this.band.share(hz)) * this.panelHeight();
  }

  /** Where a pointer is, in its own panel or a given one. @param {MouseEvent} event @param {number} [inPanel] @returns {Place} */
  place(event, inPanel) {
    const frame = this.node.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
    const panel =
      inPanel ??
      Math.max(
        this.levels.findLastIndex((_, panel) => this.top(panel) <= y),
        0,
      );
    const up = Math.min(Math.max(1 - (y - this.top(panel)) / this.panelHeight(), 0), 1);
    return { x, y, panel, time: this.time.at((x - MARGIN.left) / this.width), hz: this.band.at(up) };
  }

  /** @param {Place} place */
  isOnAxis({ x }) {
    return x < MARGIN.left;
  }

  /** The left, right, top and bottom of a box in a panel; or nothing if it is on another channel. @param {Box} box @param {number} panel */
  edges(box, panel) {
    if (box.channel && box.channel !== this.stretch?.channels[panel]) return null;
    const top = box.high === null ? this.top(panel) + 1 : this.y(panel, box.high);
    const bottom = box.low === null ? this.top(panel) + this.panelHeight() - 1 : this.y(panel, box.low);
    const [left, right] = [this.x(box.start), this.x(box.end)];
    const standOff = Math.max(NARROWEST - (right - left), 0) / 2;
    return { left: left - standOff, right: right + standOff, top, bottom };
  }

  /** The level at a place, in dB. @param {Place} place */
  level({ panel, time, hz }) {
    const { stretch, cells } = this;
    if (!stretch) return null;
    const column = Math.floor(scale(stretch.time).share(time) * cells.columns);
    const row = Math.floor(scale(stretch.band, stretch.log).share(hz) * cells.rows);
    const code = row >= 0 && row < cells.rows ? this.levels[panel][column * cells.rows + row] : NO_SOUND;
    return code < NO_SOUND ? stretch.floor_db + code * stretch.step_db : null;
  }

  /** @param {Stretch | null} stretch @param {{columns: number, rows: number}} cells */
  take(stretch, cells = this.cells) {
    Object.assign(this, { stretch, cells, levels: stretch?.levels.map(bytesOf) ?? [], pictures: [] });
  }

  /** Colours the levels from `darkest` to `brightest`, in dB. @param {Span} limits */
  colour([darkest, brightest]) {
    const { stretch } = this;
    if (!stretch) return;
    const { columns, rows } = this.cells;
    const shades = new Uint8Array(4 * 256);
    for (let code = 0; code < NO_SOUND; code++) {
      const share = (stretch.floor_db + code * stretch.step_db - darkest) / (brightest - darkest);
      const shade = 3 * Math.round(254 * Math.min(Math.max(share, 0), 1));
      shades.set([...this.colours.slice(shade, shade + 3), 255], 4 * code);
    }
    const table = new Uint32Array(shades.buffer);
    this.pictures = this.levels.map((levels) => {
      const [image, picture] = [new ImageData(columns, rows), new OffscreenCanvas(columns, rows)];
      const pixels = new Uint32Array(image.data.buffer);
      for (let column = 0; column < columns; column++) {
        for (let row = 0; row < rows; row++)
          pixels[(rows - 1 - row) * columns + column] = table[levels[column * rows + row]];
      }
      picture.getContext("2d")?.putImageData(image, 0, 0);
      return picture;
    });
  }

  /**
   * @param {{time: Span, band: Span, boxes: Box[], row: number | undefined, seams: [number, string][],
   *   marker: {time: number, panel: number} | null, playhead: number | null}} scene
   */
  draw({ time, band, boxes, row, seams, marker, playhead }) {
    const { node, stretch } = this;
    const pen = /** @type {CanvasRenderingContext2D} */ (node.getContext("2d"));
    [node.width, node.height] = [node.clientWidth * devicePixelRatio, node.clientHeight * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const isLog = Boolean(stretch?.log) && band[1] > 0;
    this.time = scale(time);
    this.band = scale(isLog ? [Math.max(band[0], band[1] / 400), band[1]] : band, isLog);
    if (!stretch) return;
    const [height, ink] = [this.panelHeight(), getComputedStyle(node).color];
    const [hzSize, hzName] = frequencyUnit(band[1]);
    pen.font = "11px system-ui, sans-serif";
    /** Text that reads on any picture. @param {string} text @param {number} x @param {number} y @param {string} colour */
    const tag = (text, x, y, colour) => {
      Object.assign(pen, {
        textAlign: "left",
        strokeStyle: "#000b",
        lineWidth: 3,
        lineJoin: "round",
        fillStyle: colour,
      });
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
    };
    this.pictures.forEach((picture, panel) => {
      const top = this.top(panel);
      /** @param {number} at @param {string} colour */
      const upright = (at, colour) => {
        pen.fillStyle = colour;
        pen.fillRect(Math.round(this.x(at)), top, 1, height);
      };
      pen.save();
      pen.beginPath();
      pen.rect(MARGIN.left, top, this.width, height);
      pen.clip();
      pen.fillStyle = "#8884";
      pen.fill();
      const [left, upper] = [this.x(stretch.time[0]), this.y(panel, stretch.band[1])];
      pen.drawImage(picture, left, upper, this.x(stretch.time[1]) - left, this.y(panel, stretch.band[0]) - upper);
      for (const [at, name] of seams) {
        upright(at, "#fff8");
        if (!panel) tag(name, this.x(at) + 4, top + height - 5, "#fff");
      }
      let free = -Infinity;
      for (const box of boxes) {
        const edges = this.edges(box, panel);
        if (!edges) continue;
        const isChosen = box.row === row;
        Object.assign(pen, {
          strokeStyle: OUTLINES[box.verdict],
          lineWidth: isChosen ? 2 : 1,
          globalAlpha: isChosen ? 1 : 0.6,
        });
        pen.strokeRect(edges.left, edges.top, edges.right - edges.left, edges.bottom - edges.top);
        pen.globalAlpha = 1;
        if (isChosen) {
          pen.fillStyle = "#fff";
          for (const x of [edges.left, edges.right])
            for (const y of [edges.top, edges.bottom]) pen.fillRect(x - 2.5, y - 2.5, 5, 5);
        }
        if (panel || !box.label || edges.left < free) continue;
        tag(box.label, edges.left, Math.max(edges.top - 5, top + 11), OUTLINES[box.verdict]);
        free = edges.left + pen.measureText(box.label).width + 6;
      }
      if (marker) upright(marker.time, marker.panel === panel ? "#ffe" : "#ffe6");
      if (playhead !== null) upright(playhead, "#fff");
      if (stretch.all_channels > 1) tag(`channel ${stretch.channels[panel]}`, MARGIN.left + 4, top + 12, "#fff");
      pen.restore();

      Object.assign(pen, { fillStyle: ink, textAlign: "right" });
      for (const tick of this.band.ticks(Math.max(height / 26, 2))) {
        const y = this.y(panel, tick);
        pen.fillRect(MARGIN.left - 3, Math.round(y), 3, 1);
        if (y > top + (panel ? 8 : 20))
          pen.fillText(short(tick / hzSize, 6), MARGIN.left - 5, Math.min(y + 4, top + height));
      }
      if (!panel) pen.fillText(hzName, MARGIN.left - 5, top + 9);
    });
    pen.textAlign = "center";
    const bottom = node.clientHeight - MARGIN.bottom;
    for (const tick of this.time.ticks(Math.max(this.width / 90, 3))) {
      pen.fillRect(Math.round(this.x(tick)), bottom, 1, 3);
      if (this.x(tick) < node.clientWidth - 24) pen.fillText(`${short(tick, 9)} s`, this.x(tick), bottom + 14);
    }
  }
}
