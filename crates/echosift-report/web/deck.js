// A list of cards with a cursor. Only the cursor's page is in the document, so any length is quick.

const CARDS_A_PAGE = 48;

class Deck {
  /** `draw(row)` gives the class and the children of a row's card. */
  constructor(draw) {
    Object.assign(this, { draw, node: byId("deck"), rows: [], cursor: 0 });
    const columns = () => getComputedStyle(this.node).gridTemplateColumns.split(" ").length;
    const step = (cards) => () => this.moveTo(this.cursor + cards);
    /** What each key does. A page may add to them. */
    this.keys = {
      arrowright: step(1),
      j: step(1),
      arrowleft: step(-1),
      k: step(-1),
      arrowdown: () => step(columns())(),
      arrowup: () => step(-columns())(),
      " ": () => player.toggle(this.row),
      p: () => {
        player.automatic = !player.automatic;
        toast(player.automatic ? "Each card plays as you reach it" : "Cards play only when asked");
        this.moveTo(this.cursor);
      },
      "-": () => this.changeSpeed(0.5),
      "+": () => this.changeSpeed(2),
      "=": () => this.changeSpeed(2),
      enter: () => {
        this.node.classList.toggle("large");
        this.moveTo(this.cursor);
      },
    };
    document.addEventListener("keydown", (event) => this.press(event));
  }

  /** The row under the cursor. */
  get row() {
    return this.rows[this.cursor];
  }

  press(event) {
    const key = event.key?.toLowerCase();
    const field = event.target.closest("input:not([type=checkbox]), select");
    if (event.target.closest("dialog")) return;
    if (field) return void ((key === "escape" || key === "enter") && field.blur());
    const pressesControl = (key === " " || key === "enter") && event.target.matches(":is(button, input, summary):focus-visible");
    const action = this.keys[event.ctrlKey || event.metaKey ? `control+${key}` : key];
    if (!action || pressesControl || event.altKey) return;
    event.preventDefault();
    // A key that is held down may run through the cards, but must not judge them unseen.
    if (event.repeat && !/^(arrow.*|j|k)$/.test(key)) return;
    event.target.blur();
    action();
  }

  changeSpeed(factor) {
    player.rate = clamp(player.rate * factor, 1 / 4, 4);
    this.drawPage();
    player.play(this.row);
  }

  /** Lists `rows`, or says `empty` if there are none. */
  show(rows, empty) {
    Object.assign(this, { rows, empty, cursor: 0 });
    this.drawPage();
  }

  card(index) {
    const row = this.rows[index];
    const [kind, ...children] = this.draw(row);
    const card = element("article", { class: `card ${kind}`, "data-row": row }, ...children);
    // Before any button on the card acts, so that it acts on this card.
    card.addEventListener("click", () => this.point(index), true);
    return card;
  }

  cardOf(row) {
    return this.node.querySelector(`[data-row="${row}"]`);
  }

  drawPage() {
    const page = Math.floor(this.cursor / CARDS_A_PAGE);
    const pages = Math.ceil(this.rows.length / CARDS_A_PAGE);
    this.first = page * CARDS_A_PAGE;
    const cards = this.rows.slice(this.first, this.first + CARDS_A_PAGE).map((_, index) => this.card(this.first + index));
    this.node.replaceChildren(...(pages ? cards : [element("p", { class: "panel quiet" }, this.empty)]));
    const turn = (text, to) => {
      const button = cardButton("", text, () => this.moveTo(to * CARDS_A_PAGE));
      return Object.assign(button, { disabled: to < 0 || to >= pages });
    };
    byId("pages").hidden = pages < 2;
    byId("pages").replaceChildren(turn("Previous", page - 1), `Page ${whole(page + 1)} of ${whole(pages)}`, turn("Next", page + 1));
    this.point(this.cursor);
  }

  /** Draws a row's card again, if it is on the page. */
  redraw(row) {
    this.cardOf(row)?.replaceWith(this.card(this.rows.indexOf(row, this.first)));
    this.point(this.cursor);
  }

  point(index) {
    this.cursor = index;
    this.node.querySelector(".current")?.classList.remove("current");
    this.cardOf(this.row)?.classList.add("current");
    byId("position").textContent = this.rows.length ? `${whole(index + 1)} of ${whole(this.rows.length)}` : "";
  }

  moveTo(index) {
    if (!this.rows.length) return;
    this.point(clamp(index, 0, this.rows.length - 1));
    if (!this.cardOf(this.row)) this.drawPage();
    this.cardOf(this.row).scrollIntoView({ block: "nearest" });
    if (player.automatic) player.play(this.row);
    else player.audio.pause();
  }
}

