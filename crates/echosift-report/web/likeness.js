// What the server can tell from the sounds themselves: which rows are alike, and which kinds there are.

import { byId } from "./dom.js";
import { percent } from "./words.js";

/** How often the server is asked how far it is, in milliseconds. */
const POLL = 150;

export class Likeness {
  /** @param {Server} server */
  constructor(server) {
    this.server = server;
    /** @type {Promise<void> | null} */
    this.embedding = null;
  }

  /** Waits until the server has listened to every row, which it does once. */
  ready() {
    this.embedding ??= (async () => {
      try {
        for (let status = await this.server.embed(); !status.ready; status = await this.server.embed()) {
          if (status.fault) throw new Error(status.fault);
          byId("working").textContent = `Comparing the sounds… ${percent(status.done / (status.total || 1))}`;
          await new Promise((resolve) => setTimeout(resolve, POLL));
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
