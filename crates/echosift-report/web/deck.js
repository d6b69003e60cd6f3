// A list of cards with a cursor. Only the cursor's page is in the document, so any length is quick.

import { movePlayhead } from "./card.js";
import { button, byId, element, fill, press, toast } from "./dom.js";
import { keys } from "./keys.js";
import { clamp, short, whole } from "./words.js";

const [CARDS_A_PAGE, LARGE_CARDS_A_PAGE] = [48, 6];
/** Cards of the next page that are fetched ahead. */
const AHEAD = 12;

export class Deck {
  /**
   * @param {import("./gallery.js").Gallery} gallery @param {import("./player.js").Player} player
   * @param {(row: number) => number} recordingOf
   * @param {(row: number) => [string, ...HTMLElement[]]} draw The class and the parts of a card, always as many.
   */
  constructor(gallery, player, recordingOf, draw) {
    this.gallery = gallery;
    this.player = player;
    this.recordingOf = recordingOf;
    this.draw = draw;
    this.node = byId("deck");
    /** @type {number[]} */
    this.rows = [];
    this.cursor = 0;
    this.first = 0;
    this.empty = "";
    /** Whether each card plays as the cursor reaches it. */
    this.automatic = false;
    /** Is told whenever the cursor is set. */
    this.onpoint = () => {};
    gallery.onready = (row) => this.redraw(row);
    player.followers.push(movePlayhead);

    const columns = () => getComputedStyle(this.node).gridTemplateColumns.split(" ").length;
    /** @param {() => number} cards */
    const step = (cards) => () => this.moveTo(this.cursor + cards());
    keys.arrowright = keys.j = step(() => 1);
    keys.arrowleft = keys.k = step(() => -1);
    keys.arrowdown = step(columns);
    keys.arrowup = step(() => -columns());
    keys[" "] = () => this.play(this.row);
    keys.p = byId("automatic").onclick = () => this.toggleAutomatic();
    keys["-"] = byId("slower").onclick = () => this.changeSpeed(0.5);
    keys["+"] = keys["="] = byId("faster").onclick = () => this.changeSpeed(2);
    keys.enter = byId("large").onclick = () => this.toggleLarge();
  }

  /** The row under the cursor. @returns {number | undefined} */
  get row() {
    return this.rows[this.cursor];
  }

  get pageSize() {
    return this.gallery.style.large ? LARGE_CARDS_A_PAGE : CARDS_A_PAGE;
  }

  /** Plays a row's sound, or stops it. @param {number | undefined} row */
  async play(row) {
    if (row === undefined) return;
    const { card } = await this.gallery.look(row);
    if (card) this.player.toggle({ row, recording: this.recordingOf(row), sound: card.sound });
  }

  /** A card's button for its sound. @param {number} row @param {Card | undefined} card */
  playButton(row, card) {
    const change = card ? this.player.change(card.sound) : "";
    const node = button(
      "play",
      `▶ ${change || "Play"}`,
      () => this.play(row),
      change ? "Shifted into hearing (Space)" : "Space",
    );
    node.toggleAttribute("disabled", !card);
    return node;
  }

  toggleAutomatic() {
    this.automatic = !this.automatic;
    press("automatic", this.automatic);
    toast(this.automatic ? "Each card plays as you reach it" : "Cards play only when asked");
    this.moveTo(this.cursor);
  }

  toggleLarge() {
    const large = this.node.classList.toggle("large");
    press("large", large);
    this.gallery.restyle({ large });
    this.drawPage();
    this.moveTo(this.cursor);
  }

  /** @param {number} factor */
  changeSpeed(factor) {
    this.player.changeSpeed(factor);
    byId("speed").textContent = `${short(this.player.rate)}×`;
    this.drawPage();
    if (!this.player.track) this.play(this.row);
  }

  /** Lists `rows`, or says `empty` if there are none. @param {number[]} rows @param {string} empty */
  show(rows, empty, cursor = 0) {
    Object.assign(this, { rows, empty, cursor: clamp(cursor, 0, Math.max(rows.length - 1, 0)) });
    this.drawPage();
  }

  /** @param {number} index */
  card(index) {
    const row = this.rows[index];
    const [kind, ...children] = this.draw(row);
    const card = element("article", { class: `card ${kind}`, "data-row": row }, ...children);
    card.classList.toggle("current", index === this.cursor);
    // Before any button on the card acts, so that it acts on this card.
    card.addEventListener("click", (event) => event.detail > 1 || this.point(index), true);
    card.addEventListener(
      "click",
      ({ target }) => /** @type {Element} */ (target).closest(".picture") && this.play(row),
    );
    return card;
  }

  /** @param {number | undefined} row */
  cardOf(row) {
    return this.node.querySelector(`[data-row="${row}"]`);
  }

  drawPage() {
    const size = this.pageSize;
    const [page, pages] = [Math.floor(this.cursor / size), Math.ceil(this.rows.length / size)];
    this.first = page * size;
    const shown = this.rows.slice(this.first, this.first + size);
    const cards = shown.map((_, index) => this.card(this.first + index));
    fill(this.node, {}, pages ? cards : element("p", { class: "panel quiet" }, this.empty));
    /** @param {string} text @param {number} to */
    const turn = (text, to) =>
      Object.assign(
        button("", text, () => this.moveTo(to * size)),
        { disabled: to < 0 || to >= pages },
      );
    byId("pages").hidden = pages < 2;
    fill(
      byId("pages"),
      {},
      turn("Previous", page - 1),
      `Page ${whole(page + 1)} of ${whole(pages)}`,
      turn("Next", page + 1),
    );
    this.point(this.cursor);
    const ahead = this.rows.slice(this.cursor, this.first + size + Math.min(AHEAD, size));
    this.gallery.want([
      ...ahead.slice(0, AHEAD),
      ...shown.slice(0, this.cursor - this.first).reverse(),
      ...ahead.slice(AHEAD),
    ]);
  }

  /** Draws a row's card again, if it is on the page. @param {number} row */
  redraw(row) {
    const old = this.cardOf(row);
    if (!old) return;
    // Parts that are the same stay, so that a click that has begun on a button still ends there.
    const held = [...old.children];
    const [kind, ...parts] = this.draw(row);
    old.className = `card ${kind}${row === this.row ? " current" : ""}`;
    parts.forEach((part, at) => {
      if (!held[at].isEqualNode(part)) held[at].replaceWith(part);
    });
  }

  /** @param {number} index */
  point(index) {
    this.cursor = index;
    this.node.querySelector(".current")?.classList.remove("current");
    this.cardOf(this.row)?.classList.add("current");
    byId("position").textContent = this.rows.length ? `${whole(index + 1)} of ${whole(this.rows.length)}` : "";
    this.onpoint();
  }

  /** Moves the cursor. The page is kept `still` for a mouse, unless it turns. @param {number} index */
  moveTo(index, still = false) {
    if (!this.rows.length) return;
    this.cursor = clamp(index, 0, this.rows.length - 1);
    const turns = this.cursor < this.first || this.cursor >= this.first + this.pageSize;
    if (turns) this.drawPage();
    else this.point(this.cursor);
    if (turns || !still) this.cardOf(this.row)?.scrollIntoView({ block: "nearest" });
    this.player.stop();
    if (this.automatic) this.play(this.row);
  }

  /** Whether the cursor's card is in sight. If it is not, it is brought there. */
  ensureSeen() {
    const card = this.cardOf(this.row);
    if (!card) return false;
    const { top, bottom } = card.getBoundingClientRect();
    const isSeen = bottom > 100 && top < innerHeight - (document.getElementById("context")?.offsetHeight ?? 0) - 40;
    if (!isSeen) card.scrollIntoView({ block: "nearest" });
    return isSeen;
  }
}
