// Starts the page of a report. The table is in the file, and verdicts are kept by the browser.

import { start } from "./app.js";
import { byId, element } from "./dom.js";
import { about, block, faultNotes, packedMedia, unpack } from "./packed.js";
import { VERDICTS } from "./rows.js";

/** `lines` is the table as CSV, heading first, without the columns that a review fills. */
const data = /** @type {{table: Table, id: string, stem: string, effort: string | null, lines: string[]}} */ (
  await unpack("data").json()
);
const { table } = data;
/** @param {string} name */
const column = (name) => unpack(`column-${name}`).arrayBuffer();
const recordings = new Uint32Array(
  table.columns.includes("recording") ? await column("recording") : new ArrayBuffer(4 * table.count),
);

/** Whether a spreadsheet could take text for a formula. An apostrophe in front stops that. @param {string} text */
function needsGuard(text) {
  const bare = text.replace(/^['"\s\u0085]+/, "");
  const harmless = bare === "-" || (/^[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(bare) && Number.isFinite(Number(bare)));
  return /^[=+\-@]/.test(bare) && !harmless;
}

/** @param {string} text */
function writeCell(text) {
  const guarded = needsGuard(text) ? `'${text}` : text;
  return /[,;"\t\n\r]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

/** @param {string} line */
function readCells(line) {
  return [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/g)].map(([, quoted, plain]) => {
    const text = plain ?? quoted.replaceAll('""', '"');
    return text.startsWith("'") && needsGuard(text) ? text.slice(1) : text;
  });
}

const headings = readCells(data.lines[0]);
/** @param {number} row @returns {[string, string][]} */
const cellsOf = (row) => readCells(data.lines[row + 1]).flatMap((text, at) => (text ? [[headings[at], text]] : []));

/** Each row has a key of its own, under its table's, so neither two reports nor two tabs overwrite each other. */
const PREFIX = `echosift1:${data.id}:`;
const KEYS = `echosift1-keys:${data.id}`;
/** What a key holds, in order. The table's own value stands for one that is missing. */
const FIELDS = /** @type {const} */ (["verdict", "label", "note", "bulk"]);
const NOT_KEPT = "This browser is not keeping your verdicts. Download the table before you leave the page.";

/** Edits from earlier visits and other tabs, which the page has not seen. @type {Edit[]} */
const inbox = [];
/** @type {string[]} */
let keys = [];
let [isKept, unsaved] = [true, false];

/** A browser may have its store turned off, or full. @param {(store: Storage) => void} use */
function withStore(use) {
  try {
    use(localStorage);
  } catch {
    isKept = false;
  }
}

/** @param {string | null} key @param {string | null} value */
function takeIn(key, value) {
  if (key === KEYS) keys = JSON.parse(value ?? "[]");
  if (!key?.startsWith(PREFIX) || !value) return;
  const [verdict, label, note, bulk] = JSON.parse(value).map((/** @type {unknown} */ it) => it ?? undefined);
  inbox.push({
    rows: [Number(key.slice(PREFIX.length))],
    verdict: verdict === "" ? "open" : verdict,
    label,
    note,
    bulk,
  });
}

/** @param {Storage} store @param {Edit} edit */
function keep(store, edit) {
  for (const row of edit.rows) {
    const held = JSON.parse(store.getItem(PREFIX + row) ?? "[]");
    store.setItem(PREFIX + row, JSON.stringify(FIELDS.map((name, at) => edit[name] ?? held[at])));
  }
}

/** @param {import("./rows.js").Rows} rows */
function download(rows) {
  /** @type {[string, unknown, (row: number) => string][]} */
  const all = [
    ["label", true, (row) => rows.labelOf(row)],
    ["verdict", true, (row) => (rows.verdict[row] ? VERDICTS[rows.verdict[row]] : "")],
    ["note", rows.notes.size, (row) => rows.notes.get(row) ?? ""],
    ["bulk", rows.bulk.includes(1), (row) => (rows.bulk[row] ? "1" : "")],
    ["effort_table", data.effort, () => data.effort ?? ""],
  ];
  const added = all.filter(([, isUsed]) => isUsed);
  const lines = data.lines.map(
    (line, at) => `${line},${added.map(([name, , cell]) => (at ? writeCell(cell(at - 1)) : name))}\n`,
  );
  const href = URL.createObjectURL(new Blob([lines.join("")], { type: "text/csv" }));
  element("a", { href, download: `${data.stem.replace(/\.reviewed$/, "")}.reviewed.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  unsaved = false;
}

withStore((store) => {
  for (const key of Object.keys(store)) takeIn(key, store.getItem(key));
});
addEventListener("storage", ({ key, newValue }) => takeIn(key, newValue));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

const pictured = new Set(Object.keys(about.cards).map(Number));
/** @param {number} row */
const lostCause = (row) => table.lost[recordings[row]];
const outOfRoom = recordings.reduce(
  (sum, _, row) => sum + +!(pictured.has(row) || about.refused[row] || lostCause(row)),
  0,
);

await start({
  ...packedMedia(
    cellsOf,
    (row) => lostCause(row) ?? "the page had no room for this row; `echosift review` shows every one",
  ),
  title: about.title,
  table,
  notes: faultNotes(),
  column,
  async exchange(edits) {
    for (const edit of edits) withStore((store) => keep(store, edit));
    unsaved ||= !isKept && edits.length > 0;
    return { edits: [...inbox.splice(0), ...edits], trouble: isKept ? null : NOT_KEPT, keys };
  },
  async setKeys(labels) {
    keys = labels;
    withStore((store) => store.setItem(KEYS, JSON.stringify(labels)));
  },
  hasLines: (row) => Boolean(byId(`lofar-${row}`)),
  lines: async (row, kind) =>
    byId(`${kind}-${row}`) ? block(`${kind}-${row}`) : Promise.reject("the sound is too short for it"),
  file: { pictured, outOfRoom, download },
});
