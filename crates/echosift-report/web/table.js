// The table behind the cards: its cells for showing, and the whole of it for downloading.

/** Whether a spreadsheet could take text for a formula. An apostrophe in front stops that. */
function needsGuard(text) {
  const bare = text.replace(/^['"\s\u0085]+/, "");
  const harmless = bare === "-" || (/^[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(bare) && Number.isFinite(Number(bare)));
  return /^[=+\-@]/.test(bare) && !harmless;
}

function writeCell(text) {
  const guarded = needsGuard(text) ? `'${text}` : text;
  return /[,;"\t\n\r]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function readCells(line) {
  return [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/g)].map(([, quoted, plain]) => {
    const text = plain ?? quoted.replaceAll('""', '"');
    return text.startsWith("'") && needsGuard(text) ? text.slice(1) : text;
  });
}

const headings = readCells(data.lines[0]);

/** A row's cells that are not empty, by heading. */
const cellsOf = (row) => new Map(readCells(data.lines[row + 1]).map((text, at) => [headings[at], text]).filter(([, text]) => text));

function downloadTable() {
  const ending = (row) => (row < 0 ? "label,verdict" : `${writeCell(verdicts.label[row])},${verdicts.verdict[row]}`);
  const text = data.lines.map((line, at) => `${line},${ending(at - 1)}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: `${data.stem.replace(/\.reviewed$/, "")}.reviewed.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  verdicts.unsaved = false;
}

