// Scales, ticks and the frame of a chart.

import { svg, within } from "./dom.js";
import { clamp } from "./words.js";

/** @typedef {ReturnType<typeof scale>} Scale */

/** Lays the values from `low` to `high` over the shares from 0 to 1. @param {Span} span */
export function scale([low, high], log = false) {
  const [there, back] = log ? [Math.log, Math.exp] : [Number, Number];
  const width = there(high) - there(low) || 1;
  return {
    /** @param {number} value */
    share: (value) => (there(log ? Math.max(value, low / 1e3) : value) - there(low)) / width,
    /** @param {number} share */
    at: (share) => back(there(low) + share * width),
    /** @param {number} most */
    ticks: (most) =>
      log && high > 4 * low ? logTicks(low, high, most) : multiples(low, high, roundStep((high - low) / most)),
  };
}

/** The least of 1, 2 or 5 times a power of ten that is at least `least`. @param {number} least */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least || 1));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {number} low @param {number} high @param {number} step */
export function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => +((first + index) * step).toPrecision(14));
}

/** @param {number} low @param {number} high @param {number} most */
function logTicks(low, high, most) {
  const powers = multiples(Math.floor(Math.log10(low)), Math.log10(high), 1);
  /** @param {number[]} factors */
  const inside = (factors) =>
    powers
      .flatMap((power) => factors.map((factor) => +`${factor}e${power}`))
      .filter((tick) => tick >= low && tick <= high);
  const fitting = [[1, 2, 5], [1, 3], [1]].map(inside).find((ticks) => ticks.length <= most + 1);
  return fitting ?? inside([1]).filter((_, index) => index % Math.ceil(powers.length / most) === 0);
}

/** A chart that fills the width of a figure. Its methods take shares of the plot's width and height. */
export class Chart {
  /** @param {HTMLElement} figure @param {number} height */
  constructor(figure, height, { left = 36, right = 8 } = {}) {
    const holder = within(figure, ".chart");
    const width = holder.clientWidth;
    this.left = left;
    this.top = 10;
    this.width = Math.max(width - left - right, 1);
    this.height = height - 28;
    this.svg = svg("svg", { width, height, role: "img", "aria-label": within(figure, "h2").textContent });
    holder.replaceChildren(this.svg);
  }

  /** @param {number} share */
  x(share) {
    return this.left + share * this.width;
  }

  /** @param {number} share */
  y(share) {
    return this.top + (1 - share) * this.height;
  }

  /** How far along the plot a pointer is. @param {MouseEvent} event */
  shareAt(event) {
    return clamp((event.clientX - this.svg.getBoundingClientRect().left - this.left) / this.width, 0, 1);
  }

  /** @param {Parameters<typeof svg>} parts */
  add(...parts) {
    return this.svg.appendChild(svg(...parts));
  }

  /**
   * A bar that stands on the axis. One that is not empty is never too small to see.
   * @param {string} kind @param {number} from @param {number} to @param {number} share
   */
  bar(kind, from, to, share, title = "") {
    const height = share > 0 ? Math.max(share * this.height, 1.5) : 0;
    const place = { x: this.x(from), y: this.y(0) - height, width: Math.max((to - from) * this.width, 1), height };
    return this.add("rect", { class: kind, ...place }, title && svg("title", {}, title));
  }

  /** @param {string} kind @param {Span} from @param {Span} to */
  line(kind, [x1, y1], [x2, y2]) {
    this.add("line", { class: kind, x1: this.x(x1), y1: this.y(y1), x2: this.x(x2), y2: this.y(y2) });
  }

  /** A label at the left, with its rule across the plot. @param {number} share @param {string} text */
  level(share, text) {
    this.line("rule", [0, share], [1, share]);
    this.add("text", { x: this.left - 5, y: this.y(share) + 4, "text-anchor": "end" }, text);
  }

  /** Labels under the plot, less those that would collide or stick out. @param {[number, string][]} labels */
  labels(labels, anchor = "middle") {
    let free = -Infinity;
    for (const [share, text] of labels) {
      const width = 6.6 * text.length;
      const start = this.x(share) - (anchor === "middle" ? width / 2 : 0);
      if (start < free || start + width > this.x(1) + 18) continue;
      free = start + width + 6;
      this.add("text", { x: this.x(share), y: this.y(0) + 15, "text-anchor": anchor }, text);
    }
  }
}
