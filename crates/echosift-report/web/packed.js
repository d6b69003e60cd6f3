// What a report carries within its own file.

import { byId, bytesOf } from "./dom.js";
import { plural } from "./words.js";

/** The base64 that a block holds. @param {string} id */
export const block = (id) => byId(id).textContent;

/** A block's content, which is compressed. @param {string} id */
export const unpack = (id) =>
  new Response(new Blob([bytesOf(block(id))]).stream().pipeThrough(new DecompressionStream("gzip")));

/** @type {{title: string, cards: Record<number, Card>, refused: Record<number, string>, faults: Record<number, string>}} */
export const about = await unpack("about").json();

/** A note on the recordings that could not be shown, if there are any. @returns {[string, string[]][]} */
export function faultNotes() {
  const faults = Object.values(about.faults);
  return faults.length ? [[`Pictures and sounds are missing from ${plural(faults.length, "recording")}.`, faults]] : [];
}

/**
 * The pictures and sounds in the file.
 * @param {(row: number) => [string, string][]} cellsOf
 * @param {(row: number) => string} whyNot Why a row that was not refused has no card.
 * @returns {Media}
 */
export const packedMedia = (cellsOf, whyNot) => ({
  async look(row) {
    const [cells, card] = [cellsOf(row), about.cards[row]];
    return card
      ? { cells, card, picture: block(`picture-${row}`) }
      : { cells, fault: about.refused[row] ?? whyNot(row) };
  },
  sound: async (row) => new Blob([bytesOf(block(`sound-${row}`))], { type: "audio/wav" }),
});
