// Starts the page of `echosift review`. The server draws on demand, and saves each verdict.

import { start } from "./app.js";
import { byId, causeOf } from "./dom.js";
import { plural } from "./words.js";

/** A row this long, in seconds, has enough frames for LOFAR and DEMON. */
const LINES_FROM_S = 10;
/** A save that takes longer than this, in milliseconds, is taken to have failed, as when a tunnel hangs. */
const PATIENCE = 20_000;

/** @param {string} name @param {unknown} question @param {AbortSignal} [signal] */
async function ask(name, question = null, signal = undefined) {
  const request = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(question),
    signal,
  };
  const response = await fetch(`api/${name}`, request).catch(() => null);
  if (!response || response.status === 403)
    throw new Error("echosift is not answering. If it has stopped, start the review again");
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {Parameters<typeof ask>} question */
const json = async (...question) => (await ask(...question)).json();
/** @param {Parameters<typeof ask>} question */
const numbers = async (...question) => new Uint32Array(await (await ask(...question)).arrayBuffer());

try {
  /** @type {{title: string, table: Table, saved_as: string, notes: string[], colours: number[]}} */
  const about = await json("about");
  const lost = Object.values(about.table.lost);
  /** @type {[string, string[]][]} */
  const notes = about.notes.map((text) => [text, []]);
  if (lost.length) notes.push([`Pictures and sounds are missing from ${plural(lost.length, "recording")}.`, lost]);
  let since = 0;

  await start({
    title: about.title,
    table: about.table,
    notes,
    column: async (name) => (await ask("column", name)).arrayBuffer(),
    async exchange(edits) {
      /** @type {News} */
      const news = await json("changes", { since, edits }, AbortSignal.timeout(PATIENCE));
      since += news.edits.length;
      const trouble =
        news.trouble && `Your verdicts are safe, but the reviewed table could not be written: ${news.trouble}`;
      return { ...news, trouble };
    },
    setKeys: (labels) => ask("keys", labels),
    look: (row, style) => json("card", { row, ...style }),
    sound: async (_, recording, sound) => (await ask("sound", [recording, sound])).blob(),
    hasLines: (_, seconds) => seconds >= LINES_FROM_S,
    lines: (row, kind) => json("lines", [row, kind]),
    server: {
      savedAs: about.saved_as,
      colours: about.colours,
      context: (view) => json("context", view),
      embed: () => json("embed"),
      rank: (like, unlike) => numbers("rank", [like, unlike]),
      kinds: (count) => numbers("kinds", count),
    },
  });
} catch (error) {
  byId("summary").textContent = `The review could not be opened: ${causeOf(error)}`;
  throw error;
}
