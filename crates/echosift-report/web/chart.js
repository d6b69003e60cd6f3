// Scales, ticks and the frame of a chart.

const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Lays the values from `low` to `high` over the shares from 0 to 1. */
function scale(low, high, log = false) {
  const [there, back] = log ? [Math.log, Math.exp] : [Number, Number];
  const width = there(high) - there(low) || 1;
  return {
    share: (value) => (there(value) - there(low)) / width,
    at: (share) => back(there(low) + share * width),
    ticks: (most) => (log ? logTicks(low, high, most) : multiples(low, high, roundStep((high - low) / most))),
  };
}

/** The least of 1, 2 or 5 times a power of ten that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least || 1));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => +((first + index) * step).toPrecision(14));
}

function logTicks(low, high, most) {
  const powers = multiples(Math.floor(Math.log10(low)), Math.log10(high), 1);
  const within = (factors) =>
    powers.flatMap((power) => factors.map((factor) => +`${factor}e${power}`)).filter((tick) => tick >= low && tick <= high);
  const fitting = [[1, 2, 5], [1, 3], [1]].map(within).find((ticks) => ticks.length <= most + 1);
  return fitting ?? within([1]).filter((_, index) => index % Math.ceil(powers.length / most) === 0);
}

/** A chart that fills the width of a figure. Its methods take shares of the plot's width and height. */
class Chart {
  constructor(figure, height, { left = 36, right = 8 } = {}) {
    const holder = figure.querySelector(".chart");
    const width = holder.clientWidth;
    Object.assign(this, { left, top: 10, width: Math.max(width - left - right, 1), height: height - 28 });
    this.svg = shape("svg", { width, height, role: "img", "aria-label": figure.querySelector("h2").textContent });
    holder.replaceChildren(this.svg);
  }

  x(share) {
    return this.left + share * this.width;
  }

  y(share) {
    return this.top + (1 - share) * this.height;
  }

  /** How far along the plot a pointer is. */
  shareAt(event) {
    return clamp((event.clientX - this.svg.getBoundingClientRect().left - this.left) / this.width, 0, 1);
  }

  add(...parts) {
    return this.svg.appendChild(shape(...parts));
  }

  /** A bar that stands on the axis. One that is not empty is never too small to see. */
  bar(kind, from, to, share, ...children) {
    const height = share > 0 ? Math.max(share * this.height, 1.5) : 0;
    const width = Math.max((to - from) * this.width, 1);
    return this.add("rect", { class: kind, x: this.x(from), y: this.y(0) - height, width, height }, ...children);
  }

  line(kind, [x1, y1], [x2, y2]) {
    this.add("line", { class: kind, x1: this.x(x1), y1: this.y(y1), x2: this.x(x2), y2: this.y(y2) });
  }

  /** A label at the left, with its rule across the plot. */
  level(share, text) {
    this.line("rule", [0, share], [1, share]);
    this.add("text", { x: this.left - 5, y: this.y(share) + 4, "text-anchor": "end" }, text);
  }

  /** Labels under the plot, as [share, text], less those that would collide or stick out. */
  labels(labels, anchor = "middle") {
    let free = -Infinity;
    for (const [share, text] of labels) {
      const width = 6.2 * text.length;
      const start = this.x(share) - (anchor === "middle" ? width / 2 : 0);
      if (start < free || start + width > this.x(1) + 18) continue;
      free = start + width + 6;
      this.add("text", { x: this.x(share), y: this.y(0) + 15, "text-anchor": anchor }, text);
    }
  }
}

