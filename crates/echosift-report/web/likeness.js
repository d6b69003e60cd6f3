// What the server can tell from the sounds themselves: which rows are alike, and which kinds there are.

import { byId, note } from "./dom.js";
import { percent, whole } from "./words.js";

/** How often the server is asked how far it is, in milliseconds. */
const POLL = 150;

export class Likeness {
  /** @param {Server} server @param {number} count The rows of the table. */
  constructor(server, count) {
    this.count = count;
    this.server = server;
    /** @type {Promise<void> | null} */
    this.embedding = null;
  }

  /** Waits until the server has listened to every row, which it does once. */
  ready() {
    this.embedding ??= (async () => {
      try {
        let status = await this.server.embed();
        for (; status.embedded === null; status = await this.server.embed()) {
          byId("working").textContent = `Comparing the sounds… ${percent(status.done / (status.total || 1))}`;
          await new Promise((resolve) => setTimeout(resolve, POLL));
        }
        if (status.embedded < this.count) {
          const which = status.embedded < status.total ? "whose sound could be read" : "with the highest scores";
          note(`Kinds and likeness cover the ${whole(status.embedded)} rows ${which}. The others come after them.`);
        }
      } catch (error) {
        this.embedding = null;
        throw error;
      } finally {
        byId("working").replaceChildren();
      }
    })();
    return this.embedding;
  }

  /** The rows from the most like `like`, and unlike `unlike`, to the least. @param {number[]} like @param {number[]} unlike */
  async rank(like, unlike) {
    await this.ready();
    return this.server.rank(like, unlike);
  }

  /** The kind of each row. @param {number | null} count */
  async kinds(count) {
    await this.ready();
    return this.server.kinds(count);
  }
}
