// What every page needs: its data, elements, numbers in words, and notes.
// The scripts of a page are joined into one module. Users' text enters only as text nodes.

const byId = (id) => document.getElementById(id);

/** The JSON that a block holds, compressed and in base64. */
async function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const [data, about] = await Promise.all([unpack("data"), unpack("about")]);
document.title = byId("title").textContent = about.title;

/** Sets attributes and `on…` listeners, and appends the children that are not empty. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const whole = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const short = (value, digits = 3) => String(Math.abs(value) >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits));
const percent = (share, decimals = 0) => `${(100 * share).toFixed(decimals)}%`;
const fileName = (path) => path.split(/[\\/]/).pop();
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function duration(seconds) {
  const units = [[7200, 3600, "h"], [120, 60, "min"], [1, 1, "s"], [1e-3, 1e-3, "ms"], [0, 1e-6, "µs"]];
  const [, size, name] = units.find(([least]) => (seconds || 1) >= least);
  return `${short(seconds / size)} ${name}`;
}

const frequencyUnit = (hz) => (Math.abs(hz) >= 2000 ? [1000, "kHz"] : [1, "Hz"]);

/** One frequency, or a band. */
function hertz(...edges) {
  const [size, name] = frequencyUnit(edges.at(-1));
  return `${edges.map((hz) => short(hz / size)).join("–")} ${name}`;
}

/** Adds a note under the heading, which opens to show a list if it has one. */
function note(text, items = []) {
  const list = element("ul", {}, items.slice(0, 1000).map((item) => element("li", {}, item)));
  const node = items.length ? element("details", {}, element("summary", {}, text), list) : element("p", {}, text);
  byId("notes").append(node);
}

function noteFaults() {
  const faults = Object.values(about.faults);
  if (faults.length) note(`Pictures and sounds are missing from ${plural(faults.length, "recording")}.`, faults);
}

let toastTimer;

function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 2500);
}

