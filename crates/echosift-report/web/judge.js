// Saves the reviewer's edits, one change at a time, and only then lets the page show them.

import { byId, causeOf, fieldById, toast } from "./dom.js";

/** How often other tabs' edits are fetched, in milliseconds. */
const POLL = 1000;

export class Judge {
  /** @param {Backend} backend @param {import("./rows.js").Rows} rows @param {(news: News) => void} onnews */
  constructor(backend, rows, onnews) {
    this.backend = backend;
    this.rows = rows;
    this.onnews = onnews;
    /** The edits that take back each change, the latest last. @type {Edit[][]} */
    this.done = [];
    /** @type {Edit[][]} */
    this.undone = [];
    /** @type {Promise<unknown>} */
    this.last = Promise.resolve();
    this.waiting = 0;
    /** Why the latest change was not saved. It is shown until one is. */
    this.failure = "";
    addEventListener("beforeunload", (event) => this.waiting > 0 && event.preventDefault());
  }

  /** Runs `work` after all that was asked for before. @template T @param {() => Promise<T>} work */
  inTurn(work) {
    const result = this.last.then(work);
    this.last = result.catch(() => {});
    return result;
  }

  /** Saves edits and makes them, and gives those that take them back; or nothing if that failed. @param {Edit[]} edits */
  async exchange(edits) {
    /** @type {News} */
    let news;
    try {
      news = await this.backend.exchange(edits);
    } catch (error) {
      if (edits.length) this.failure = `Not saved: ${causeOf(error)}.`;
      byId("alarm").textContent = this.failure || `${causeOf(error)}.`;
      return null;
    }
    if (edits.length) this.failure = "";
    byId("alarm").textContent = this.failure || news.trouble;
    const back = news.edits.map((edit) => this.rows.apply(edit)).slice(news.edits.length - edits.length);
    this.onnews(news);
    return back.reverse().flat();
  }

  /** Saves a change from `take`, and puts what takes it back on `stack`. @param {() => Edit[] | undefined} take @param {Edit[][]} stack @param {(saved: boolean) => void} settle */
  async change(take, stack, settle) {
    this.waiting++;
    this.show();
    const back = await this.inTurn(async () => {
      const edits = take();
      if (!edits) return null;
      const back = await this.exchange(edits);
      if (back) stack.push(back);
      settle(Boolean(back));
      return back;
    });
    this.waiting--;
    this.show();
    return back;
  }

  /** Makes a change, and gives the edits that would take it back, unless it could not be saved. @param {Edit[]} edits */
  make(edits) {
    return this.change(
      () => edits,
      this.done,
      (saved) => saved && this.undone.splice(0),
    );
  }

  /** Takes back the latest change, or makes again the latest that was taken back. */
  travel(forwards = false) {
    const [from, to] = forwards ? [this.undone, this.done] : [this.done, this.undone];
    const take = () => from.at(-1) ?? void toast(`Nothing to ${forwards ? "redo" : "undo"}`);
    return this.change(take, to, (saved) => saved && from.pop());
  }

  /** Fetches the edits made so far, and from then on those of other tabs. */
  async listen() {
    const poll = () => this.inTurn(() => this.exchange([]));
    const again = async () => {
      if (!document.hidden) await poll();
      setTimeout(again, POLL);
    };
    addEventListener("focus", poll);
    await poll();
    setTimeout(again, POLL);
    this.show();
  }

  show() {
    fieldById("undo").disabled = !this.done.length;
    fieldById("redo").disabled = !this.undone.length;
    const { server } = this.backend;
    if (!server) return;
    byId("saved").textContent = this.waiting
      ? "Saving…"
      : this.failure
        ? "Not saved"
        : this.done.length + this.undone.length
          ? "Saved"
          : "";
    byId("saved").title = `Verdicts are saved in ${server.savedAs}`;
  }
}
