// Numbers and names in words.

/** @param {number} count */
export const whole = (count) => count.toLocaleString("en");
/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {number} value */
export const short = (value, digits = 3) =>
  String(Math.abs(value) >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits));
/** @param {number} share */
export const percent = (share, decimals = 0) => `${(100 * share).toFixed(decimals)}%`;
/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
/** The parts that are not empty, on one line. @param {unknown[]} parts */
export const line = (...parts) => parts.filter(Boolean).join(" · ");

/** From what length each unit is used, its size and its name. @type {[number, number, string][]} */
const UNITS = [
  [7200, 3600, "h"],
  [120, 60, "min"],
  [0.1, 1, "s"],
  [1e-3, 1e-3, "ms"],
  [0, 1e-6, "µs"],
];

/** @param {number} seconds */
export function duration(seconds) {
  const [, size, name] = UNITS.find(([least]) => (seconds || 1) >= least) ?? UNITS[2];
  return `${short(seconds / size)} ${name}`;
}

/** @param {number} hz @returns {[number, string]} */
export const frequencyUnit = (hz) => (Math.abs(hz) >= 2000 ? [1000, "kHz"] : [1, "Hz"]);

/** One frequency, or a band. @param {number[]} edges */
export function hertz(...edges) {
  const [size, name] = frequencyUnit(edges[edges.length - 1]);
  return `${edges.map((hz) => short(hz / size)).join("–")} ${name}`;
}

/** Each file's name, with as many of its folders as tell it from the others. @param {string[]} paths */
export function shortNames(paths) {
  const parts = paths.map((path) => path.split(/[\\/]/));
  const names = parts.map((own) => own[own.length - 1]);
  for (let depth = 2, changed = true; changed; depth++) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
    const shared = [...names.keys()].filter((at) => counts.get(names[at]) !== 1 && parts[at].length >= depth);
    for (const at of shared) names[at] = parts[at].slice(-depth).join("/");
    changed = shared.length > 0;
  }
  return names;
}

/** Names without the words at their start and end that all of them have. @param {string[]} names */
export function differingParts(names) {
  const parts = names.map((name) => name.split(/(?<=[_./ -])/));
  /** @param {number} at */
  const isShared = (at) => parts.every((own) => own.length > 1 && own.at(at) === parts[0].at(at));
  while (isShared(0)) for (const own of parts) own.shift();
  while (isShared(-1)) for (const own of parts) own.pop();
  return parts.map((own) => own.join("").replace(/[_./ -]+$/, ""));
}
