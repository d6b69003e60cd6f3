// The parts of a card that every page shares: the spectrogram with its axes, and the play button.

/** A button that leaves the keyboard with the deck. */
const cardButton = (kind, text, onclick, title = "") =>
  element("button", { type: "button", class: kind, title, tabindex: -1, onclick, onmousedown: (event) => event.preventDefault() }, text);

function playButton(row) {
  if (!about.cards[row]) return element("span", { class: "play" });
  const change = player.change(about.cards[row].sound);
  return cardButton("play", `▶ ${change || "Play"}`, () => player.toggle(row), change && "Shifted into hearing");
}

/** The outline of `{start, end, low, high}` on a picture. It stands a little off, and so hides nothing. */
function outline({ start, end, low, high }, time, band) {
  const share = (axis, value, otherwise) => (value === null ? otherwise : clamp(axis.share(value), -0.1, 1.1));
  const edges = [1 - share(band, high, 1.1), 1 - share(time, end), share(band, low, -0.1), share(time, start)];
  return element("div", { class: "box", style: `inset: ${edges.map((edge) => percent(edge, 2)).join(" ")}` });
}

/** What kept a row from having a picture, unless it was only lack of room. */
const faultOf = (row) => about.refused[row] ?? about.lost[data.recording[row]];

/** A row's spectrogram, with seconds counted from `origin`; or why it has none. */
function spectrogram(row, origin, box, unchosen) {
  const card = about.cards[row];
  if (!card) return element("p", { class: "absent" }, `No picture or sound: ${faultOf(row) ?? unchosen}.`);
  const [time, band] = [scale(...card.time), scale(...card.band, card.log)];
  const [hzSize, hzName] = frequencyUnit(card.band[card.log ? 0 : 1]);
  const [timeSize, timeName] = card.time[1] - card.time[0] < 0.5 ? [1e-3, "ms"] : [1, "s"];
  const since = scale(...card.time.map((seconds) => (seconds - origin) / timeSize));
  const ticks = (axis, kind, side, size, last) =>
    axis
      .ticks(6)
      .filter((tick) => axis.share(tick) < last)
      .map((tick) => element("span", { class: `tick ${kind}`, style: `${side}: ${percent(axis.share(tick), 2)}` }, short(tick / size, 6).replace("-", "−")));
  const [darkest, brightest] = card.limits.map(Math.round);
  const levels = `Colours from ${darkest} to ${brightest} dB ${card.relative ? "over the background" : "re full scale²/Hz"}`;
  return element(
    "div",
    { class: "gram" },
    element(
      "div",
      { class: "picture", title: levels, onclick: () => player.toggle(row) },
      element("img", { alt: "Spectrogram", src: `data:image/png;base64,${byId(`picture-${row}`).textContent}` }),
      box && !card.log && outline(box, time, band),
      element("div", { class: "playhead" }),
    ),
    ticks(band, "up", "bottom", hzSize, 0.88),
    ticks(since, "along", "left", 1, 0.9),
    element("span", { class: "unit" }, hzName),
    element("span", { class: "unit time" }, timeName),
  );
}

