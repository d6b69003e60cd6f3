// What a mouse or a finger does in the context: scroll, zoom, choose, and fix or draw a box.

import { clamp } from "./words.js";

/** @typedef {import("./context-canvas.js").Place} Place */
/** @typedef {import("./context-canvas.js").Box} Box */

/** A pointer that moves fewer pixels than this has clicked. */
const SLACK = 4;
/** @type {Record<string, string>} */
const CURSORS = {
  start: "ew",
  end: "ew",
  low: "ns",
  high: "ns",
  "start,high": "nwse",
  "end,low": "nwse",
  "start,low": "nesw",
  "end,high": "nesw",
};

/** A box with its ends in order. @param {Box} box @returns {Box} */
function upright(box) {
  const [start, end] = [box.start, box.end].sort((a, b) => a - b);
  const [low, high] =
    box.low !== null && box.high !== null && box.low > box.high ? [box.high, box.low] : [box.low, box.high];
  return { ...box, start, end, low, high };
}

/** @param {import("./context.js").Context} context */
export function followPointer(context) {
  const { canvas } = context;
  const { node } = canvas;
  /** The fingers that are down, and where along the canvas. @type {Map<number, number>} */
  const fingers = new Map();
  /** @type {{from: Place, moved: boolean, move(event: PointerEvent): void, end?(): void} | null} */
  let drag = null;

  /** The sides of the chosen box that a pointer is on. @param {PointerEvent} event */
  const sidesAt = (event) => {
    const [place, box] = [canvas.place(event), context.boxes.find(({ row }) => row === context.row)];
    const edges = box && canvas.edges(box, place.panel);
    const reach = event.pointerType === "touch" ? 12 : 5;
    if (!box || !edges || !isNear(place, edges, reach)) return { box, sides: [] };
    const [left, right] = [place.x - edges.left, edges.right - place.x];
    const [top, bottom] = [place.y - edges.top, edges.bottom - place.y];
    /** @type {("start" | "end" | "low" | "high")[]} */
    const sides = [];
    if (Math.min(left, right) <= reach) sides.push(left < right ? "start" : "end");
    if (Math.min(top, bottom) <= reach && box.high !== null) sides.push(top < bottom ? "high" : "low");
    return { box, sides };
  };

  /** Drags some sides of a box, and hands it to `end`. @param {Place} from @param {Box} box @param {string[]} sides @param {(box: Box) => void} end */
  const reshape = (from, box, sides, end) => ({
    from,
    moved: false,
    /** @param {PointerEvent} event */
    move(event) {
      const { time, hz } = canvas.place(event, from.panel);
      const moved = sides.map((side) => [side, side === "start" || side === "end" ? clamp(time, ...context.time) : hz]);
      context.draft = upright({ ...box, ...Object.fromEntries(moved) });
      context.draw();
    },
    end: () => context.draft && end(context.draft),
  });

  node.onpointerdown = (event) => {
    if (event.button) return;
    node.setPointerCapture(event.pointerId);
    const from = canvas.place(event);
    fingers.set(event.pointerId, from.x);
    const { box, sides } = sidesAt(event);
    if (fingers.size > 1) {
      drag = context.draft = null;
    } else if (canvas.isOnAxis(from)) {
      drag = { from, moved: false, move: (event) => context.moveBand(from.hz - canvas.place(event, from.panel).hz) };
    } else if (context.isDrawing || event.shiftKey) {
      const { time, hz } = from;
      const dot = {
        row: -1,
        channel: context.channelFor(from.panel),
        verdict: 1,
        label: "",
        start: time,
        end: time,
        low: hz,
        high: hz,
      };
      drag = reshape(from, dot, ["end", "low"], (box) => context.add(box));
    } else if (box && sides.length) {
      drag = reshape(from, box, sides, (box) => context.fix(box));
    } else {
      drag = { from, moved: false, move: (event) => context.pan(from.time - canvas.place(event).time) };
    }
  };

  node.onpointermove = (event) => {
    const [place, before] = [canvas.place(event), fingers.get(event.pointerId)];
    const other = [...fingers].find(([id]) => id !== event.pointerId)?.[1];
    if (before !== undefined) fingers.set(event.pointerId, place.x);
    context.readOut(place);
    if (before !== undefined && other !== undefined) {
      const still = canvas.time.at(canvas.time.share(place.time) + (other - place.x) / canvas.width);
      context.zoom(Math.max(Math.abs(before - other), 20) / Math.max(Math.abs(place.x - other), 20), still);
    } else if (drag) {
      drag.moved ||= Math.hypot(place.x - drag.from.x, place.y - drag.from.y) >= SLACK;
      if (drag.moved) drag.move(event);
    } else {
      const cursor = CURSORS[sidesAt(event).sides.join()];
      node.style.cursor = canvas.isOnAxis(place) ? "ns-resize" : cursor && !context.isDrawing ? `${cursor}-resize` : "";
    }
  };

  node.onpointerup = node.onpointercancel = (event) => {
    const ended = event.type === "pointerup" ? drag : null;
    fingers.delete(event.pointerId);
    drag = null;
    if (ended?.moved && ended.end) return void ended.end();
    context.draft = null;
    if (!ended || ended.moved || canvas.isOnAxis(ended.from)) return context.draw();
    const under = context.boxes.filter((box) => {
      const edges = canvas.edges(box, ended.from.panel);
      return edges && isNear(ended.from, edges, 2);
    });
    // The smallest, since a box that lies within another could otherwise never be chosen.
    context.click(ended.from, under.sort((a, b) => a.end - a.start - (b.end - b.start))[0]?.row);
  };

  node.onwheel = (event) => {
    event.preventDefault();
    const place = canvas.place(event);
    // Some browsers count in lines.
    const [across, down] = [event.deltaX, event.deltaY].map((delta) =>
      clamp(event.deltaMode ? 33 * delta : delta, -200, 200),
    );
    const secondsAPixel = (context.time[1] - context.time[0]) / canvas.width;
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) context.pan((across || down) * secondsAPixel);
    else if (canvas.isOnAxis(place)) context.zoomBand(2 ** (down / 300), place.hz);
    else context.zoom(2 ** (down / 200), place.time);
  };
}

/** @param {Place} place @param {{left: number, right: number, top: number, bottom: number}} edges @param {number} reach */
const isNear = ({ x, y }, { left, right, top, bottom }, reach) =>
  x >= left - reach && x <= right + reach && y >= top - reach && y <= bottom + reach;
